"""One scenario under way: what steps work with, and how they are defined."""
