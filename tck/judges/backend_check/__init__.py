"""Does a testbed keep its promises? `promises` judges its control API, and `flags` what it serves."""
