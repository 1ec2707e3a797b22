"""JSON Schemas of everything that we write, and the control API."""
