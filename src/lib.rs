//! Data flows one way: a job is resolved, supervised, inspected, judged, recorded and reported.
//! `commands` is the only module that joins the parts. This library is the binary's inside, not an API.

pub mod audit;
pub mod calendar;
pub mod commands;
pub mod exit;
pub mod import;
pub mod inspect;
pub mod job;
pub mod judge;
pub mod ledger;
pub mod parallel;
pub mod report;
pub mod scheduler;
pub mod supervise;
pub mod units;
pub mod when;
