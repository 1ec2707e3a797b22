"""A provider in another process. docs/driver-protocol.md describes what passes between the two."""
