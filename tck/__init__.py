"""provider-tck: an independent conformance suite for OpenFeature providers.

The names below, `tck.backends`, `tck.pytest` and the target `tck.reference` are public. Every other module is private.
"""

import importlib

from tck.model.version import VERSION as __version__

TYPE_CHECKING = False  # Importing typing would slow every command's start.
if TYPE_CHECKING:
    from tck.model.adoption import Adoption, KnownDeviation
    from tck.model.capabilities import Capability
    from tck.model.driver import Driver
    from tck.model.endpoint import Endpoint
    from tck.model.errors import SetupError
    from tck.model.flags import Flag, FlagSet, Rule
    from tck.model.timeouts import Timeouts
    from tck.operations.compare import compare
    from tck.operations.run import run
    from tck.operations.verify import verify

# Loaded on first use, so that a worker, a driver and `tck --help` each pay only for what they need.
_HOMES = {
    "Adoption": "tck.model.adoption",
    "Capability": "tck.model.capabilities",
    "Driver": "tck.model.driver",
    "Endpoint": "tck.model.endpoint",
    "Flag": "tck.model.flags",
    "FlagSet": "tck.model.flags",
    "KnownDeviation": "tck.model.adoption",
    "Rule": "tck.model.flags",
    "SetupError": "tck.model.errors",
    "Timeouts": "tck.model.timeouts",
    "compare": "tck.operations.compare",
    "run": "tck.operations.run",
    "verify": "tck.operations.verify",
}

__all__ = [
    "Adoption",
    "Capability",
    "Driver",
    "Endpoint",
    "Flag",
    "FlagSet",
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
