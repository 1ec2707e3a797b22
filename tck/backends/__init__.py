"""The flag systems that a provider can be tested against.

`Driver.python` may import this package in an interpreter that lacks our dependencies, so they are imported on first
use.
"""

from tck.backends.backend import Backend, InProcess, Unmanaged
from tck.backends.catalog import evaluate
from tck.backends.compose import Compose
from tck.backends.flagd import Flagd
from tck.backends.process import Command, Embedded
from tck.backends.stub import HttpStub
from tck.backends.stub_messages import Stream
from tck.backends.testbed import Http

__all__ = [
    "Backend",
    "Command",
    "Compose",
    "Embedded",
    "Flagd",
    "Http",
    "HttpStub",
    "InProcess",
    "Stream",
    "Unmanaged",
    "evaluate",
]
