"""Lists what a failure can do to an application, and decides which failures a known deviation covers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum


class Harm(str, Enum):
    """What a failure does to an application, worst first."""

    WRONG_VALUE = "wrong-value"
    CRASH = "crash"
    FALLBACK = "fallback"
    RESOURCE = "resource"
    SIGNAL = "signal"
    UNKNOWN = "unknown"

    def __str__(self) -> str:
        return str(self.value)

    @property
    def rank(self) -> int:
        return list(Harm).index(self)

    @classmethod
    def worst(cls, harms: Iterable[Harm]) -> Harm:
        return min(harms, key=lambda harm: harm.rank, default=cls.UNKNOWN)

    def is_within(self, limit: Harm) -> bool:
        """Whether it is known to be no worse than the limit."""
        return limit is Harm.WRONG_VALUE or (self is not Harm.UNKNOWN and self.rank >= limit.rank)


HARM_MEANINGS = {
    Harm.WRONG_VALUE: "is given a value that is neither right nor a fallback",
    Harm.CRASH: "gets an exception, hangs, or dies",
    Harm.FALLBACK: "gets its code default and an error, where a value was due",
    Harm.RESOURCE: "is left with threads, sockets, a storm of requests or a long wait",
    Harm.SIGNAL: "gets the right value with a wrong or missing code, reason, variant, metadata, status or event",
}


def deviation_covers(limit: Harm | None, harm: Harm) -> bool:
    """Whether a known deviation with this `harm=`, or with none, covers a failure that does this harm.

    A hang or a crash needs a deviation that says so. Otherwise any deviation would hide a new deadlock.
    """
    if harm is Harm.CRASH:
        return limit is Harm.CRASH
    return limit is None or harm.is_within(limit)


# Among a deviation's symptoms, this says that its scenarios cannot be tested.
NOT_TESTED = "not-tested"


@dataclass(frozen=True)
class Cover:
    """What a known deviation excuses in its scenarios. With no `symptoms`, any symptom is excused.

    Symptoms are compared by id, so a report's reader needs no list of them.
    """

    harm: Harm | None = None
    symptoms: Sequence[str] = ()

    @classmethod
    def of(cls, harm: str | None, symptoms: Iterable[str]) -> Cover:
        return cls(Harm(harm) if harm else None, tuple(symptoms))

    def has_symptom(self, id: str) -> bool:
        return not self.symptoms or id in self.symptoms

    def includes(self, symptom_id: str, harm: Harm) -> bool:
        return self.has_symptom(symptom_id) and deviation_covers(self.harm, harm)
