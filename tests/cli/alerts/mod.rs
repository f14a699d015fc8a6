//! Pings and notifications.

mod notify;
mod ping;
