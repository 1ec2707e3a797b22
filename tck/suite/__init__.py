"""Scenarios as data: loading, identity, the capability gate and the ledger of releases."""
