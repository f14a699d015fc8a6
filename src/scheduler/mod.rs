//! Cron, systemd, launchd, GitHub and Kubernetes: detect them, read their entries, write entries.
