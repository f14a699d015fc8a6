//! The checks that compare a run with the accepted runs before it.

mod amounts;
mod baseline;
mod columns;
mod content;
mod growth;
mod judging;
mod lesson;
mod memory;
mod moment;
mod noise;
mod parts;

pub use columns::column_names;
pub use judging::{Evidence, Judged, Setting, judge_learned, judge_trial, without_history};
pub use lesson::{Acceptance, Lesson, Sample};
pub use memory::Memory;
pub use moment::Moment;

/// Until there are this many accepted runs, `values`, `baseline` and `changed` only learn.
const RUNS_TO_LEARN: u32 = 5;
