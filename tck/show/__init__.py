"""`tck show`: renders one report, or a matrix of many."""
