"""Implements `tck run`. docs/architecture.md follows a scenario through these modules."""
