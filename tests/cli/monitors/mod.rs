//! Prometheus text and the HTML page.
