"""`tck baseline` and `tck gate`: freezes a report as a baseline, and compares later reports with it."""
