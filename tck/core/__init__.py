"""Plain values that all features share. They also load in a provider's own Python, so they import no library."""
