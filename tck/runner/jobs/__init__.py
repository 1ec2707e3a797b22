"""What a worker does for each command. A job takes a `Host` and JSON, and returns JSON."""
