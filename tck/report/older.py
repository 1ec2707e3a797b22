"""Reads streams that lack levels or typed failures: older ones of ours, and other tools'.

This is the only module that reads a failure's message.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.symptoms import Symptom
from tck.report.attachments import ScenarioFacts
from tck.report.current import current_twin
from tck.report.report import ScenarioResult
from tck.suite.ledger import retired
from tck.suite.loading import OUR_SUITES
from tck.suite.requirements import Level
from tck.suite.scenarios import Scenario

# The `Spec:` lines of these revisions predate levels and may be wrong, also when a later release runs their export.
BEFORE_LEVELS = frozenset({"core-54390185d3c3", "full-2f313585667a"})
_NEVER_RETURNED = re.compile(r"(.*) did not return")
_EXPECTED = re.compile(r"^expected: (.*)", re.MULTILINE)


def inferred_level(scenario: Scenario, stream: Iterable[Scenario]) -> Level:
    """Returns the scenario's level in the current suite if its steps are unchanged, and otherwise UNKNOWN."""
    if scenario.origin not in OUR_SUITES["full"]:
        return scenario.level
    successor = retired().get(scenario.id, "")
    if scenario.example and successor.rpartition("/")[0] == scenario.id.rpartition("/")[0]:
        # The rows of an outline share its level.
        scenario = next((other for other in stream if other.id == successor), scenario)
    return twin.level if (twin := current_twin(scenario)) else Level.UNKNOWN


def older_failure(result: ScenarioResult, facts: ScenarioFacts) -> Failure:
    """Builds a Failure for a scenario whose attachment has none. The harm is unknown unless it was recorded."""
    message = result.message or result.status.name
    expected = _EXPECTED.search(message)
    text = (
        facts.symptoms[0] if facts.symptoms else f"expected {expected[1]}" if expected else message.partition("\n")[0]
    )
    if not expected and (call := _NEVER_RETURNED.match(message)):
        return Failure(Symptom.HANG, facts.harm, call[1][:1].lower() + call[1][1:], circumstances=facts.circumstances)
    detail = next(iter(facts.details), "")
    return Failure(Symptom.UNCLASSIFIED, facts.harm, said=text, detail=detail, circumstances=facts.circumstances)


def older_is_known(failure: Failure, deviations: Iterable[Harm | None]) -> bool:
    """Applies the older rule for deviations, under which a crash did not need `harm="crash"`."""
    return any(limit is None or failure.harm.is_within(limit) for limit in deviations)
