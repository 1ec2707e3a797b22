"""Functions from values to verdicts: no files, clock, environment or printing."""
