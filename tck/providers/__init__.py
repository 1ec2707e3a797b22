"""Harnesses, which hold the provider under test in this process or behind a driver."""
