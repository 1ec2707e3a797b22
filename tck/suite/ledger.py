"""Reads and writes the ledger: every release of a suite, the names that ours must keep, and the retired ids."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tck.core.errors import SetupError
from tck.files.documents import FEATURES, read_json, to_json
from tck.files.outputs import write_whole
from tck.suite.scenarios import Scenario, is_named_by

LEDGER = FEATURES / "ledger.json"
RETIRED = FEATURES / "retired.json"
OFFICIAL = "official"
DRAFT_MARK = " (draft)"


@dataclass(frozen=True)
class Release:
    """One version of a suite. `revisions` are its values of `specRevision`; `files` maps uris to `source_hash`.

    `grades` is a digest of its scenarios' levels and situations. A draft is one of our suites as a checkout has it
    between two releases. The ledger holds none.
    """

    suite: str
    name: str | None
    revisions: list[str]
    files: Mapping[str, str]
    is_draft: bool = False
    grades: str | None = None

    @property
    def label(self) -> str:
        return f"{self.suite} {self.name}" if self.name else self.revisions[0] + DRAFT_MARK * self.is_draft

    @property
    def spec_release(self) -> str | None:
        """The envelope's `specRelease`. Ours include the suite's name, so that none looks like a spec release."""
        if self.suite == OFFICIAL:
            return self.name
        return self.label if self.name or self.is_draft else None


@dataclass(frozen=True)
class Released:
    """The released names, which users' files may refer to. `steps` has one step for each definition in use.

    `scenarios` maps each id to its `summary_of`, as of the last release that had it.
    """

    scenarios: Mapping[str, str]
    flags: Sequence[str]
    steps: Sequence[str]

    def fingerprint(self, id: str) -> str:
        return self.scenarios[id].split()[0]

    def tags(self, id: str) -> frozenset[str]:
        return frozenset(self.scenarios[id].split()[1:])


def summary_of(scenario: Scenario) -> str:
    return " ".join([scenario.fingerprint, *scenario.tags])


def is_release_name(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[0-9][0-9A-Za-z.-]{0,39}", name))


@functools.cache
def _ledger() -> Any:
    return read_json(LEDGER)


def releases() -> tuple[Release, ...]:
    return tuple(Release(**release) for release in _ledger()["releases"])


def released() -> Released:
    return Released(**_ledger()["released"])


def record(new: Sequence[Release], kept: Released) -> None:
    """Adds releases to the ledger. None is ever removed, because old reports must still verify."""
    entries = [
        {name: value for name, value in asdict(r).items() if name != "is_draft" and (value or name != "grades")}
        for r in (*releases(), *new)
    ]
    write_whole(LEDGER, to_json({"version": 1, "releases": entries, "released": asdict(kept)}))
    _ledger.cache_clear()


@functools.cache
def retired() -> Mapping[str, str]:
    """Maps each retired id to the id of the scenario that replaces it."""
    found = read_json(RETIRED)
    if not isinstance(found, dict) or not all(isinstance(successor, str) for successor in found.values()):
        raise SetupError(f"{RETIRED} should map each retired id to the id of the scenario that replaces it.")
    return found


def retired_named_by(pattern: str) -> dict[str, str]:
    return {id: successor for id, successor in retired().items() if is_named_by(id, pattern)}
