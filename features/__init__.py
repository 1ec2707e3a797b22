"""The suites, their flags and the ledger of releases."""
