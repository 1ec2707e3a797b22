"""Defines the constants and records that the stream's writer and readers share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from tck.core.observations import Observation

MESSAGES_VERSION = "35.0.0"

# The envelope allows no extra members, so all other data goes into attachments of these types.
RUN_MEDIA_TYPE = "application/vnd.provider-tck.run.v1+json"
SCENARIO_MEDIA_TYPE = "application/vnd.provider-tck.scenario.v1+json"
OBSERVATION_MEDIA_TYPE = "application/vnd.provider-tck.observation.v1+json"


class Status(IntEnum):
    """A step's result. A scenario's is the greatest among its steps and hooks."""

    UNKNOWN = 0
    PASSED = 1
    SKIPPED = 2
    PENDING = 3
    UNDEFINED = 4
    AMBIGUOUS = 5
    FAILED = 6


@dataclass(frozen=True)
class StepRecord:
    """What happened in a step or hook, between two times in nanoseconds."""

    status: Status
    message: str | None
    began: int
    ended: int
    observations: Sequence[Observation]
