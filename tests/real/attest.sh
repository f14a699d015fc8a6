# An attestation is checked with ssh-keygen, jq and sha256sum alone, as the manual shows.
. "$(dirname "$0")/common"
need_packages openssh-client jq
cd "$scratch"
export HOME=$scratch
mkdir .ssh
ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519

"$RUNWATCH" -j export -o 'out file.txt' -c 'seq 5 > "out file.txt"'
"$RUNWATCH" attest export -o run.json
echo "ops $(cat .ssh/id_ed25519.pub)" >allowed_signers
check() { ssh-keygen -Y verify -f allowed_signers -I ops -n runwatch -s run.json.sig; }
check <run.json
jq -r '.subject[] | "\(.digest.sha256)  \(.name)"' run.json | sha256sum -c
sed 's/"ok"/"OK"/' run.json | exits 255 check
exits 2 "$RUNWATCH" attest export --key absent -o other.json
[ ! -e other.json ] || fail "an unsigned statement was left behind"
