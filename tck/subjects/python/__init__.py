"""A Python provider in this process. It needs only the standard library and the SDK."""
