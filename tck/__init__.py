"""provider-tck: an independent conformance suite for OpenFeature providers.

The names below, `tck.backends`, `tck.pytest` and the target `tck.reference` are public. Every other module is private.
"""

import importlib
from typing import TYPE_CHECKING

from tck.core.version import VERSION as __version__

if TYPE_CHECKING:
    from tck.comparison.command import compare
    from tck.conformance.formatter import Formatter
    from tck.conformance.running import run
    from tck.core.adoption import Adoption, Driver, Endpoint, KnownDeviation, Timeouts
    from tck.core.capabilities import Capability
    from tck.core.errors import SetupError
    from tck.core.flags import Flag, FlagSet, Rule
    from tck.verification.verifying import verify

# Imported on first use, because a driver runs in the provider's own Python, which lacks our dependencies.
_HOMES = {
    "Adoption": "tck.core.adoption",
    "Capability": "tck.core.capabilities",
    "Driver": "tck.core.adoption",
    "Endpoint": "tck.core.adoption",
    "Flag": "tck.core.flags",
    "FlagSet": "tck.core.flags",
    "Formatter": "tck.conformance.formatter",
    "KnownDeviation": "tck.core.adoption",
    "Rule": "tck.core.flags",
    "SetupError": "tck.core.errors",
    "Timeouts": "tck.core.adoption",
    "compare": "tck.comparison.command",
    "run": "tck.conformance.running",
    "verify": "tck.verification.verifying",
}

__all__ = [
    "Adoption",
    "Capability",
    "Driver",
    "Endpoint",
    "Flag",
    "FlagSet",
    "Formatter",
    "KnownDeviation",
    "Rule",
    "SetupError",
    "Timeouts",
    "__version__",
    "compare",
    "run",
    "verify",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tck' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
