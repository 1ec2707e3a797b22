"""The reference backend behind `Embedded()` and `tck serve`: the control API, OFREP and flagd's gRPC services."""
