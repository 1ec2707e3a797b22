"""`tck show`: one report, or a matrix of many, with a module for each format."""
