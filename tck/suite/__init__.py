"""Scenarios as data: loading, ids, the capability gate and the ledger of releases; and the `tck suite` commands."""
