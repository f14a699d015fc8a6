//! Calendars, and living in each scheduler.
