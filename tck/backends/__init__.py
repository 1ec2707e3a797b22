"""The flag systems that a provider can be tested against."""

from tck.backends.base import Backend
from tck.backends.in_process import InProcess
from tck.backends.unmanaged import Unmanaged

__all__ = ["Backend", "InProcess", "Unmanaged"]
