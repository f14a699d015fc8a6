//! The time between working runs.

use std::ops::Range;

use super::{Entry, Expectation, Seconds};

#[derive(Clone, Debug)]
pub struct Gaps {
    /// Of the gaps between two runs; the window's ends don't count here.
    pub median: Option<Seconds>,
    pub longest: Range<Seconds>,
    /// Of `longest`, without the time in it that was excused.
    pub max: Seconds,
}

impl Gaps {
    pub(super) fn of(runs: &[Entry], window: Range<Seconds>, expectation: &Expectation) -> Gaps {
        let mut gaps = Gaps { median: None, longest: window.start..window.start, max: 0 };
        let mut between = Vec::new();
        for (gap, is_between_runs) in stretches(runs, window) {
            let length = unexcused(&gap, &expectation.excused);
            if length > gaps.max {
                (gaps.max, gaps.longest) = (length, gap);
            }
            between.extend(is_between_runs.then(|| u32::try_from(length).unwrap_or(u32::MAX)));
        }
        Gaps { median: median(&mut between).map(|it| it.round() as Seconds), ..gaps }
    }
}

/// From the window's start to the first working run, between each two, and from the last to the end.
pub(super) fn stretches(
    runs: &[Entry],
    window: Range<Seconds>,
) -> impl Iterator<Item = (Range<Seconds>, bool)> {
    let Range { start, end } = window;
    let working = runs
        .iter()
        .filter(move |run| run.is_scheduled && run.is_working() && (start..end).contains(&run.at));
    let marks = working.map(|run| (run.at, true)).chain([(end, false)]);
    marks.scan((start, false), |previous, mark| {
        let (from, was_run) = std::mem::replace(previous, mark);
        Some((from..mark.0, was_run && mark.1))
    })
}

pub(super) fn unexcused(gap: &Range<Seconds>, excused: &[Range<Seconds>]) -> Seconds {
    let mut overlaps: Vec<_> =
        excused.iter().filter(|it| it.start < gap.end && gap.start < it.end).collect();
    overlaps.sort_by_key(|period| period.start);
    let (mut length, mut reached) = (0, gap.start);
    for period in overlaps {
        length += (period.start - reached).max(0);
        reached = reached.max(period.end);
    }
    length + (gap.end - reached).max(0)
}

pub(super) fn median<T: Ord + Copy + Into<f64>>(values: &mut [T]) -> Option<f64> {
    let (count, middle) = (values.len(), values.len().checked_sub(1)? / 2);
    let (_, &mut lower, above) = values.select_nth_unstable(middle);
    let upper = above.iter().copied().min().filter(|_| count.is_multiple_of(2)).unwrap_or(lower);
    Some(lower.into().midpoint(upper.into()))
}
