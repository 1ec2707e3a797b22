"""What each command does: gather the inputs, ask a judge, store the result."""
