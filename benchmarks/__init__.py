"""Speed and memory targets, as ratios measured side by side. Each module has a `figures()`."""
