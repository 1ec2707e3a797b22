"""Runs a Python provider, in this process or in its own interpreter. It imports only the standard library and SDK."""
