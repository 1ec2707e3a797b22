"""Rust's flagd provider with its RPC resolver, on the embedded server. It builds only with protoc."""

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded

rust_flagd = Adoption(
    name="rust-flagd",
    backend=Embedded(),
    provider=Driver.rust("rust/flagd"),
    timeouts=Timeouts(event=2, call=5, quiet=0.05),
    declaration="declarations/rust-flagd.toml",
)
