"""`tck verify`: checks that a report is complete, consistent, and supported by its own stream."""
