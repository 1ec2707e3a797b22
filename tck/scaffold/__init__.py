"""`tck init`: writes a working adoption to start from."""
