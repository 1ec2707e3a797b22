"""`tck parity`: does a rollout split its subjects as the gold one does? docs/parity.md has the statistics."""
