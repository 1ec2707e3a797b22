"""A report as a value: the envelope, and the stream read back."""
