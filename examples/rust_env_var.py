"""Rust's environment-variable provider. It reads the variable that is named like the flag."""

from tck import Adoption, Driver
from tck.backends import InProcess

rust_env_var = Adoption(
    name="rust-env-var",
    backend=InProcess(description="environment variables"),
    provider=Driver.rust("rust/env-var"),
    declaration="declarations/rust-env-var.toml",
)
