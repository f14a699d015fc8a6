//! What people and programs read: terminal text, JSON, HTML, Prometheus and pings.

pub mod message;
pub mod runs;
pub mod table;
pub mod terminal;
