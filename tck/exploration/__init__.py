"""`tck explore`: generated scenarios, for the faults that nobody wrote one for."""
