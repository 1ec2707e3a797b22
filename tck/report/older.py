"""The level and the harm for a stream that records neither: an older one of ours, or another tool's."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from tck.core.capabilities import DECLARABLE, Need
from tck.core.diagnosis import Situation, diagnose
from tck.core.harm import Diagnosis, Harm
from tck.core.observations import Call, Evaluation
from tck.report.report import NEVER_RETURNED, ScenarioResult
from tck.suite.ledger import retired
from tck.suite.loading import OUR_SUITES, load_suite
from tck.suite.requirements import Level
from tck.suite.scenarios import Scenario

# These gave grounds before levels came from them. That holds also when a later tool runs their export.
BEFORE_LEVELS = frozenset({"core-54390185d3c3", "full-2f313585667a"})
_ABOUT_EVENTS = re.compile(r"\b(event|state|emitted|announced)\b")
_EXPECTED = re.compile(r"^expected: (.*)", re.MULTILINE)


def inferred_level(scenario: Scenario, stream: Iterable[Scenario]) -> Level:
    """Today's, if the scenario's steps are still the same. The ground that an older suite gave may have been wrong."""
    if scenario.origin not in OUR_SUITES["full"]:
        return scenario.level
    successor = retired().get(scenario.id, "")
    if scenario.example and successor.rpartition("/")[0] == scenario.id.rpartition("/")[0]:
        # The rows of an outline share its level.
        scenario = next((other for other in stream if other.id == successor), scenario)
    return _levels().get((scenario.id, scenario.fingerprint), Level.UNKNOWN)


@functools.cache
def _levels() -> dict[tuple[str, str], Level]:
    return {(scenario.id, scenario.fingerprint): scenario.level for scenario in load_suite("full").scenarios}


def inferred_diagnosis(result: ScenarioResult, language: str) -> Diagnosis:
    """From the failure's message and observations. The harm is unknown unless they settle it."""
    message, step = result.message or result.status.name, result.decisive_step
    expected = _EXPECTED.search(message)
    complaint = f"expected {expected[1]}" if expected else message.partition("\n")[0]
    if result.scenario.origin not in OUR_SUITES["full"] or step is None:
        return Diagnosis(Harm.UNKNOWN, (complaint,))
    if not expected and NEVER_RETURNED in message:
        return Diagnosis(Harm.CRASH, (complaint,))
    answers = [seen for seen in result.observations if isinstance(seen, Evaluation)]
    latest = {str(answer.request): answer for answer in answers}
    if blamed := [answer for asked, answer in latest.items() if f"asked:    {asked}\n" in message]:
        if not _leaves_the_backend_alone(result.scenario):
            return Diagnosis(Harm.UNKNOWN, (complaint,))
        situation = Situation(load_suite("full").flags_for(result.scenario), (), answers, language=language)
        return min((diagnose(answer, situation, complaint) for answer in blamed), key=lambda found: found.harm.rank)
    for call in result.observations:
        if isinstance(call, Call) and call.raised and f"raised {call.raised}" in message:
            return Diagnosis(Harm.CRASH, (str(call),))
        if isinstance(call, Call) and call.name == "leaks" and call.result:
            return Diagnosis(Harm.RESOURCE, ("shutdown leaves work running",))
    is_about_events = expected and step.step and _ABOUT_EVENTS.search(step.step.text)
    return Diagnosis(Harm.SIGNAL if is_about_events else Harm.UNKNOWN, (complaint,))


def _leaves_the_backend_alone(scenario: Scenario) -> bool:
    """Otherwise the stream does not say which flags were served when it failed."""
    return all(tag in DECLARABLE and DECLARABLE[tag].need in (None, Need.FLAGS) for tag in scenario.tags)
