//! The record of runs: append-only, hash-chained files, and what lies beside them in `local/`.

mod append;
mod chain;
mod id;
mod line;
mod lines;
pub mod local;
mod memory;
pub mod note;
mod pairs;
mod private;
pub mod provenance;
mod read;
pub mod record;
mod runs;
mod scan;
mod store;
mod summary;
pub mod verify;
mod walk;

pub use append::{Writer, head_of};
pub use chain::ChainFile;
pub use id::{Month, RunId};
pub use line::ChainHead;
pub use memory::{Recalled, Snapshot};
pub use read::{History, Ledger};
pub use runs::{Depth, Newest, Run};
pub use store::{Store, home};
