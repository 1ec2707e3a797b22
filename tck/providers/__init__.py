"""The seam to the provider under test: a harness holds it, in this process or behind a driver."""
