"""The seam to the provider under test."""
