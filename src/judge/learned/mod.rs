//! The checks that compare a run with the accepted runs before it.
