"""The scorecard of `tck parity`."""
