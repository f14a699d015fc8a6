//! Cron, `OnCalendar` and intervals to instants. Pure.
