"""Compares the spec's own specification.json with the revision that our scenarios cite.

`python -m tck.suite.specification FILE REVISION` records a new revision. Only keywords and digests are kept.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from tck.core.errors import SetupError
from tck.files.documents import FEATURES, read_json, to_json
from tck.files.outputs import write_whole
from tck.files.results import ResultPart
from tck.suite.scenarios import Scenario, digest

RECORD = FEATURES / "specification.json"
_HINT = "Give the file specification.json, which is at the root of a checkout of open-feature/spec."
_ID = re.compile(r"(Conditional Requirement|Requirement|Condition) (\d+(?:\.\d+)*)")


class Wording(NamedTuple):
    keyword: str | None
    digest: str


class RequirementChange(ResultPart):
    """A requirement, or the condition of some, that differs from our revision of the spec."""

    number: str = Field(description='Such as "2.2.7" or "Condition 2.2.2".')
    change: Literal["new", "gone", "keyword", "reworded"] = Field(
        description="With another keyword it is reworded too."
    )
    keyword_before: str | None
    keyword_now: str | None
    formerly: str | None = Field(description="The number that had exactly this wording, if it was renumbered.")
    scenarios: list[str] = Field(description="Those that cite this number, or a requirement under this condition.")


def read_specification(given: Path) -> dict[str, Wording]:
    """Reads the spec's file, or that of a checkout."""
    path = given / "specification.json" if given.is_dir() else given
    document = read_json(path)
    if not isinstance(document, dict) or not isinstance(document.get("rules"), list) or not document["rules"]:
        raise SetupError(f'{path} has no list of "rules".', _HINT)
    found: dict[str, Wording] = {}
    for number, wording in _wordings(document["rules"], path):
        if found.setdefault(number, wording) != wording:
            raise SetupError(f"{path} has {number} twice, in different words.")
    return found


def _wordings(rules: list[Any], path: Path) -> Iterator[tuple[str, Wording]]:
    for rule in (pending := list(rules)):
        match rule:
            case {"id": str(id), "content": str(content), "RFC 2119 keyword": str() | None as keyword} if (
                named := _ID.fullmatch(id)
            ) and isinstance(children := rule.get("children", []), list):
                yield named[2] if keyword else f"Condition {named[2]}", Wording(keyword, digest(content.split(), 12))
                pending += children
            case _:
                raise SetupError(f"{path} has a rule without a numbered id, a content and a keyword.", _HINT)


def our_revision() -> tuple[str, dict[str, Wording]]:
    record = read_json(RECORD)
    entries = ((number, *text.rpartition(" ")[::2]) for number, text in record["requirements"].items())
    return record["revision"], {number: Wording(keyword or None, digest) for number, keyword, digest in entries}


def changes_between(
    ours: Mapping[str, Wording], theirs: Mapping[str, Wording], scenarios: Sequence[Scenario]
) -> list[RequirementChange]:
    differing = [number for number in {**ours, **theirs} if ours.get(number) != theirs.get(number)]
    left = {ours[number]: number for number in differing if number in ours}
    changes = []
    for number in sorted(differing, key=lambda number: list(map(int, re.findall(r"\d+", number)))):
        before, now = ours.get(number), theirs.get(number)
        changes.append(
            RequirementChange(
                number=number,
                change=_kind_of(before, now),
                keyword_before=before.keyword if before else None,
                keyword_now=now.keyword if now else None,
                formerly=left.get(now) if now else None,
                scenarios=[scenario.id for scenario in scenarios if _cites(scenario, number)],
            )
        )
    return changes


def _kind_of(before: Wording | None, now: Wording | None) -> Literal["new", "gone", "keyword", "reworded"]:
    if before is None or now is None:
        return "new" if before is None else "gone"
    return "reworded" if before.keyword == now.keyword else "keyword"


def _cites(scenario: Scenario, number: str) -> bool:
    if number.startswith("Condition "):
        return any(cited.startswith(f"{number.split()[1]}.") for cited in scenario.requirements)
    return number in scenario.requirements


def record(path: str, revision: str) -> None:
    wordings = read_specification(Path(path))
    requirements = {number: " ".join(filter(None, wording)) for number, wording in wordings.items()}
    write_whole(RECORD, to_json({"revision": revision, "requirements": requirements}))


if __name__ == "__main__":
    record(*sys.argv[1:])
