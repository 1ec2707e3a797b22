"""Relates a report's scenarios to those of today's full suite."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from tck.suite.loading import load_suite
from tck.suite.scenarios import Scenario
from tck.suite.situations import Situation


def current_twin(scenario: Scenario) -> Scenario | None:
    """Returns today's scenario with the same id and the same steps, if there is one."""
    return _current().get(_key(scenario))


def situation_of(scenario: Scenario) -> Situation:
    """Returns today's situation if the steps are unchanged, and otherwise what the scenario itself says."""
    return (current_twin(scenario) or scenario).situation


def absent_from(scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Returns today's scenarios that are not among these. It returns none for the scenarios of another suite."""
    present = _current().keys() & set(map(_key, scenarios))
    return [scenario for key, scenario in _current().items() if key not in present] if present else []


def _key(scenario: Scenario) -> tuple[str, str]:
    # Another tool that runs our export has the core's files in gherkin/.
    origin, _, rest = scenario.id.partition("/")
    return f"core/{rest}" if origin == "gherkin" else scenario.id, scenario.fingerprint


@functools.cache
def _current() -> dict[tuple[str, str], Scenario]:
    return {_key(scenario): scenario for scenario in load_suite("full").scenarios}
