"""Everything that knows behave."""
