//! Calendars, triggers, and the schedulers' own files.

mod next;
