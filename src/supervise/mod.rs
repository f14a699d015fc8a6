//! Runs a command as if nothing stood in between. Knows nothing of the ledger.

mod capture;
mod job;
mod launch;
mod signals;
mod streams;
#[allow(unsafe_code)]
mod sys;
mod tap;
mod tree;

pub use capture::{Capture, scratch_file};
pub use job::{Ended, Ending, Limit};
pub use launch::{LaunchError, shell};
pub use signals::{Stopped, Supervisor};
pub use streams::{Handling, Stream, StreamReport, Streams};
pub use sys::{Usage, die_by, use_built_in_resolver};
pub use tap::Tap;
