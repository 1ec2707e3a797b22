"""Plain values that every feature shares. Standard library only, for they also load in the provider's own Python."""
