"""A live system that is only read."""

from __future__ import annotations

from tck.backends.base import Backend


class Unmanaged(Backend):
    """It is never seeded or changed. For capture, equivalence and parity, and never for a conformance run."""
