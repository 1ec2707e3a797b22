"""Did a release regress? A report is frozen as a baseline, and a later one is held against it."""
