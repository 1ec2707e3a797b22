"""Loads, names and checks scenarios, keeps the ledger of releases, and implements the `tck suite` commands."""
