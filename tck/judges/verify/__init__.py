"""Is a report sound? Its claims and its sources are held against its own evidence."""
