//! Bytes to observations, one file for each format. Judges nothing.
