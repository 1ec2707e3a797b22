"""Builds cases: their digests, and those of every flag with every context of a file."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tck.core.answers import FlagQuestion
from tck.core.errors import SetupError
from tck.core.flags import FlagSet
from tck.equivalence.cases import FixtureCase, MissingAttribute
from tck.equivalence.users import ContextFile
from tck.rules.branches import rules_of

MAX_CASES = 1_000_000  # All cases and their replies are held in memory.
# A cross repeats each flag's key in an id, and sends each context and default many times. So a case counts once more
# for each of these lengths.
_LONG_KEY, _LARGE_VALUE = 200, 10_000
ZEROS: dict[str, Any] = {"boolean": False, "string": "", "integer": 0, "float": 0.0, "object": {}}

_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class Room:
    """Counts the cases of a run against the limit."""

    def __init__(self) -> None:
        self.left = MAX_CASES


class CaseBuilder:
    """Builds cases for the flags of the file at `path`. `paths` are what their rules read."""

    def __init__(self, path: Path, flags: FlagSet | None, room: Room) -> None:
        self._path, self._room = path, room
        self._flag_digests = {key: digest_of(flag.to_flagd()) for key, flag in (flags or {}).items()}
        self._shared_digest = flags and digest_of(flags.without(flags).to_flagd())
        self.rules = rules_of(flags) if flags else {}
        self.paths = {path for rule in self.rules.values() for path in rule.attributes}
        self.missing: list[MissingAttribute] = []

    def digest(self, question: FlagQuestion) -> str:
        return digest_of([question, self._flag_digests.get(question.flag), self._shared_digest])

    def make_room(self, cases: int) -> None:
        self._room.left -= cases
        if self._room.left < 0:
            message = f"{self._path} takes the run past the limit of {MAX_CASES:,} cases."
            raise SetupError(message, "Sample the contexts, or split the flags or fixtures over several runs.")

    def crossed(self, questions: Sequence[FlagQuestion], file: ContextFile, name: str) -> list[FixtureCase]:
        """Builds a case for each question and context. `name` stands for the file in findings."""
        # A context is named by its digest, which survives adding or sorting lines.
        contexts: dict[str, tuple[dict[str, Any], str]] = {}
        extra = sum(len(one.flag) // _LONG_KEY + len(repr(one.default)) // _LARGE_VALUE for one in questions)
        for line, context in file:
            if (key := digest_of(context)) not in contexts:
                contexts[key] = context, f"{name}:{line}"
                self.make_room(extra + len(questions) * (1 + len(repr(context)) // _LARGE_VALUE))
        if not contexts:
            raise SetupError(f"{file.path} has no contexts.")
        asked = (self.rules[one.flag] for one in questions if one.flag in self.rules)
        self.missing += file.missing(sorted({path for rule in asked for path in rule.attributes}), name)
        return [
            FixtureCase(f"{question.flag}@{key}", question, context, digest, False, source)
            for question, digest in zip(questions, map(self.digest, questions), strict=True)
            for key, (context, source) in contexts.items()
        ]


def digest_of(value: Any) -> str:
    """Hashes JSON, ignoring the order of keys. True, 1 and 1.0 differ."""
    return hashlib.sha256(_canonical(value).encode()).hexdigest()[:12]
