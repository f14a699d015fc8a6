# The image that hands runwatch to other containers. Build it in an unpacked tarball:
#   docker build -t runwatch -f share/doc/runwatch/kubernetes/Dockerfile .
FROM busybox:stable
COPY bin/runwatch /usr/bin/runwatch
# For containers that have no time zone database of their own.
COPY --from=debian:stable-slim /usr/share/zoneinfo /usr/share/zoneinfo
