//! Slots against runs: audit, status, import, rerun, snooze and retire.
