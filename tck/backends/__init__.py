"""The flag systems that a provider can be tested against."""

from tck.backends.backend import Backend, InProcess, Unmanaged
from tck.backends.command import Command
from tck.backends.compose import Compose
from tck.backends.embedded import Embedded
from tck.backends.http import Http

__all__ = ["Backend", "Command", "Compose", "Embedded", "Http", "InProcess", "Unmanaged"]
