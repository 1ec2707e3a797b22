"""`tck baseline` and `tck gate`: a report is frozen as a baseline, and a later one is held against it."""
