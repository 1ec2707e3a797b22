"""What a worker does for each command but `tck run`. A job takes a `Host` and JSON, and returns JSON."""
