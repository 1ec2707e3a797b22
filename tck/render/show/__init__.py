"""The formats of `tck show`, a module for each."""
