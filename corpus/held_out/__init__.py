"""The part of the corpus that is kept for measuring. Whoever writes scenarios must not read it."""
