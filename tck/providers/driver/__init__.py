"""Runs a provider in another process, through the driver protocol in docs/protocols.md."""
