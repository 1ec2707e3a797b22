"""The results of `tck suite list` and `tck suite steps`, which are also their JSON."""

from __future__ import annotations

import inspect
import re
from collections.abc import Mapping, Sequence

from tck.files.results import CommandResult, ResultPart
from tck.suite.definitions import Definition
from tck.suite.requirements import Level
from tck.suite.situations import Situation


class ListedScenario(ResultPart, from_attributes=True):
    """A scenario of the suite."""

    # Each field is read from the attribute of `Scenario` that has its name.
    id: str
    fingerprint: str
    uri: str
    line: int
    name: str
    tags: list[str]
    requirements: list[str]
    quality: str | None
    level: Level
    situation: Situation = Situation.UNKNOWN


class ScenarioList(CommandResult):
    """`tck suite list --format json`."""

    scenarios: list[ListedScenario]


class ListedStep(ResultPart):
    pattern: str
    example: str | None
    description: str | None
    asserts: bool
    uri: str
    line: int


class StepList(CommandResult):
    """`tck suite steps --format json`."""

    steps: list[ListedStep]


def list_steps(definitions: Sequence[Definition], examples: Mapping[Definition, str]) -> StepList:
    steps = [
        ListedStep(
            pattern=re.sub(r"a/an(?= [aeiou])", "an", definition.pattern).replace("a/an ", "a "),
            example=examples.get(definition),
            description=" ".join((inspect.getdoc(definition.function) or "").split()) or None,
            asserts=definition.asserts,
            uri=definition.uri,
            line=definition.line,
        )
        for definition in definitions
    ]
    return StepList(steps=steps)
