//! What people and programs read: terminal text, JSON, HTML, Prometheus and pings.

pub mod audit;
mod audit_json;
pub mod explanation;
pub mod grid;
pub mod message;
pub mod page;
pub mod ping;
pub mod prometheus;
pub mod runs;
pub mod status;
pub mod table;
pub mod terminal;
