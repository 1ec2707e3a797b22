"""A user's own questions: the flags to seed, and the cases to ask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tck.model.flags import FlagSet
from tck.model.observations import Context
from tck.model.values import FlagType


class Case(NamedTuple):
    """`digest` changes when the question or the flag's definition does. `source` is the line of a contexts file."""

    id: str
    flag: str
    type: FlagType
    default: Any
    context: Context | None
    digest: str
    expects_default: bool = False
    source: str | None = None


@dataclass(frozen=True)
class Fixture:
    """Its cases are in the order of their ids, so that a provider's cache sees the same order whatever the file's."""

    name: str
    flags: FlagSet | None
    cases: Sequence[Case]
