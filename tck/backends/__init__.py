"""The flag systems that a provider can be tested against."""

import importlib
from typing import TYPE_CHECKING

from tck.backends.backend import Backend, InProcess, Unmanaged

if TYPE_CHECKING:
    from tck.backends.command import Command
    from tck.backends.compose import Compose
    from tck.backends.embedded import Embedded
    from tck.backends.http import Http

__all__ = ["Backend", "Command", "Compose", "Embedded", "Http", "InProcess", "Unmanaged"]

# Loaded on first use, so that an in-process adoption pays nothing for them.
_NETWORKED = ("Command", "Compose", "Embedded", "Http")


def __getattr__(name: str) -> object:
    if name not in _NETWORKED:
        raise AttributeError(f"module 'tck.backends' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tck.backends.{name.lower()}"), name)


def __dir__() -> list[str]:
    return __all__
