"""How many regressions a release may have, and where."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from tck.core.capabilities import DECLARABLE
from tck.core.errors import SetupError, suggest
from tck.core.values import FLAG_TYPES, show
from tck.files.models import StrictModel
from tck.release_gate.changes import Dimension, ScenarioPair
from tck.suite.scenarios import parse_tag_expression

STRICTEST_BUDGET = 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0'
_SLICES = 'A slice is "all", "mandatory", a tag expression such as "@object", "feature:…", "spec:…" or "type:…".'


class BudgetRule(StrictModel):
    slice: str
    max_regressions: Annotated[int, Field(ge=0)]


class Budget(StrictModel):
    calibrated: bool = False
    rule: list[BudgetRule] = Field(default=[])


def select(slice: str, pairs: Sequence[ScenarioPair], titles: Mapping[str, str], place: str) -> list[ScenarioPair]:
    """The scenarios in a slice. `titles` maps features to their titles, and `place` is for the error."""
    text = slice.strip()
    if text.lower() in ("all", "mandatory"):
        return _where(pairs, "all" if text.lower() == "all" else "mandatory", lambda _: True)
    kind, colon, name = (part.strip().lower() for part in text.partition(":"))
    if colon and name and kind == "feature":
        name = name.removesuffix(".feature")
        return _where(
            pairs, "feature", lambda path: f"/{name}/" in f"/{path.lower()}/" or titles.get(path, "").lower() == name
        )
    if colon and kind == "spec" and re.fullmatch(r"\d+(\.\d+)*", name):
        return _where(pairs, "requirement", lambda number: f"{number}.".startswith(f"{name}."))
    if colon and kind == "type":
        if name not in FLAG_TYPES:
            cause = f"{show(name)} is no type.{suggest(name, FLAG_TYPES)}"
            raise SetupError(f"{place}: {cause}", f"The types are {', '.join(FLAG_TYPES)}.")
        return _where(pairs, "type", lambda type: type == name)
    tags = {*DECLARABLE, *(tag for pair in pairs for side in pair.sides for tag in side.tags)}
    if "@" not in text:
        raise SetupError(f"{place}: {show(slice)} is no slice.{suggest(text, {'all', 'mandatory', *tags})}", _SLICES)
    holds = parse_tag_expression(text, tags, place)
    return [pair for pair in pairs if any(holds(side.tags) for side in pair.sides)]


def _where(pairs: Sequence[ScenarioPair], wanted: Dimension, holds: Callable[[str], bool]) -> list[ScenarioPair]:
    return [pair for pair in pairs if any(dimension == wanted and holds(name) for dimension, name in pair.slices)]
