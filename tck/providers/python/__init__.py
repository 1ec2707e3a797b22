"""A Python provider, in this process or in its own interpreter. Standard library and SDK only."""
