"""Step definitions, a module for each topic."""
