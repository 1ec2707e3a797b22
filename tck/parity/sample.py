"""Stores the values that a population was served for one flag."""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tck.core.redaction import Redactor
from tck.core.values import encode

MAX_SUBJECTS = 10_000_000  # At a byte for each subject, a flag's answers take 10 MB.
# Subjects times flags. Each takes a byte of memory, and a run of this size takes hours.
MAX_EVALUATIONS = 500_000_000
MAX_VALUES = 250  # A value's position must fit that byte.
# In `Sample.answers`, for a subject that has no value.
NO_VALUE = 255


class SplitFacts(NamedTuple):
    """A split in a flag's rule: the conditions that lead to it, what those read, and its shares by label if known."""

    way: str
    attributes: list[str]
    shares: dict[str, float]


@dataclass(frozen=True)
class Sample:
    """One flag's answers. `counts` has the subjects that got a value, by its label, and `errors` the others, by code.

    `answers` is packed, and has a byte for each subject in the population's order: the value's position in `counts`. Of
    the subjects that were `asked_again`, the `unstable` ones got another answer.

    If the plan's flags have `splits`, `reached` is packed likewise, and has each subject's split, from 1, or else 0.
    """

    counts: Mapping[str, int]
    errors: Mapping[str, int] = field(default_factory=dict)
    answers: str | None = None
    asked_again: int = 0
    unstable: int = 0
    has_only_defaults: bool = False
    splits: Sequence[SplitFacts] = ()
    reached: str | None = None

    @property
    def resolved(self) -> int:
        return sum(self.counts.values())

    @property
    def size(self) -> int:
        return self.resolved + sum(self.errors.values())


@dataclass(frozen=True)
class PopulationRun:
    """A provider's samples, by flag. There are none after a `fault` of the provider's or any other `failure`."""

    name: str
    size: int
    evaluated: int
    samples: Mapping[str, Sample]
    provider: str | None = None
    fault: str | None = None
    failure: str | None = None


def label_of(value: Any) -> str:
    """Returns a value as JSON text that is the same for equal values: 10 equals 10.0, and True never equals 1."""
    label = label_of_json(encode(_whole_floats_as_integers(value)))
    if (public := Redactor().value(value)) == value or label == (
        redacted := label_of_json(encode(_whole_floats_as_integers(public)))
    ):
        return label
    # Two URLs that differ only in what is redacted are still two values.
    text = public if isinstance(public, str) else redacted
    return label_of_json(f"{text} #{hashlib.sha256(label.encode(errors='replace')).hexdigest()[:8]}")


def label_of_json(data: Any) -> str:
    return json.dumps(data, sort_keys=True, ensure_ascii=False)


def pack(answers: bytes | bytearray) -> str:
    return base64.b64encode(zlib.compress(answers)).decode()


def unpack(packed: str) -> bytes:
    """Reverses `pack`. Raises ValueError for damaged data."""
    inflater = zlib.decompressobj()
    try:
        answers = inflater.decompress(base64.b64decode(packed, validate=True), MAX_SUBJECTS + 1)
    except zlib.error as error:
        raise ValueError(str(error)) from None
    if not inflater.eof:
        raise ValueError("the data is cut short, or too long")
    return answers


def _whole_floats_as_integers(value: Any) -> Any:
    if isinstance(value, list):
        return [_whole_floats_as_integers(item) for item in value]
    if isinstance(value, dict):
        return {key: _whole_floats_as_integers(item) for key, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value
