"""What a run is asked to do, as the parent tells it to a worker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class RunOptions:
    suite: str = "full"
    steps: Sequence[str] = ()
    partial: bool = False
    only: Sequence[str] = ()
    tags: str | None = None
    expect_deviations: bool = False
    keep_output: bool = False
    # Try every capability, whatever the adoption declares.
    discover: bool = False
