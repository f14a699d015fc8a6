//! Runs a command as if nothing stood in between. Knows nothing of the ledger.
