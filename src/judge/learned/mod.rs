//! The checks that compare a run with the accepted runs before it.

mod baseline;
mod columns;
mod content;
mod growth;
mod judging;
mod lesson;
mod memory;
mod moment;

pub use columns::column_hash;
pub use judging::{Evidence, Judged, Setting, judge_learned, without_history};
pub use lesson::{Acceptance, Lesson, Sample};
pub use memory::Memory;
pub use moment::Moment;

/// Until there are this many accepted runs, `values`, `baseline` and `changed` only learn.
const RUNS_TO_LEARN: u32 = 5;
