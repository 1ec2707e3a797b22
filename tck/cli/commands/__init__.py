"""One module for each command, found by name."""
