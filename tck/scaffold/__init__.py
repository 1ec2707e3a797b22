"""`tck init`: a working adoption to start from."""
