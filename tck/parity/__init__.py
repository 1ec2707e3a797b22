"""`tck parity`: checks that a rollout splits its subjects as the gold one does. docs/migration.md has the method."""
