"""Does a rollout split its subjects as the gold one does? See docs/parity.md for the statistics."""
