"""`tck show`: one report, or a matrix of many."""
