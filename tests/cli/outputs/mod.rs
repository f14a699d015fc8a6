//! What runwatch sees in output files.
