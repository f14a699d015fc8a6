//! What people and programs read: terminal text, JSON, HTML, Prometheus and pings.

pub mod table;
pub mod terminal;
