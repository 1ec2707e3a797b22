"""Rust's OFREP provider, on the embedded server."""

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded

rust_ofrep = Adoption(
    name="rust-ofrep",
    backend=Embedded(),
    provider=Driver.rust("rust/ofrep"),
    timeouts=Timeouts(event=2, call=5, quiet=0.05),
    declaration="declarations/rust-ofrep.toml",
)
