"""Builds a Report from an envelope and the messages of its stream."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from tck.model.capabilities import INEXPRESSIBLE
from tck.model.messages import OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE, Status
from tck.model.observations import Observation, observation_from_json
from tck.report.envelope import Envelope
from tck.report.facts import RunFacts
from tck.report.report import Outcome, Report, ScenarioResult, StepResult
from tck.suite.gate import missing_capabilities
from tck.suite.scenarios import scenarios_of


def build_report(envelope: Envelope, messages: Iterable[tuple[int, Any]]) -> Report:
    by_kind: dict[str, list[Any]] = defaultdict(list)
    for _, message in messages:
        for kind, body in message.items():
            by_kind[kind].append(body)

    pickles = {pickle["id"]: pickle for pickle in by_kind["pickle"]}
    pickles_by_uri = defaultdict(list)
    for pickle in pickles.values():
        pickles_by_uri[pickle["uri"]].append(pickle)
    scenarios = {s.pickle_id: s for d in by_kind["gherkinDocument"] for s in scenarios_of(d, pickles_by_uri[d["uri"]])}
    suite_tags = {tag for scenario in scenarios.values() if not scenario.is_extension for tag in scenario.tags}
    hooks = {hook["id"]: hook.get("name") or "hook" for hook in by_kind["hook"]}
    cases = {case["id"]: case for case in by_kind["testCase"]}
    finished = {(step["testCaseStartedId"], step["testStepId"]): step for step in by_kind["testStepFinished"]}

    facts, scenario_facts = None, {}
    observations: dict[tuple[str, str], list[Observation]] = defaultdict(list)
    for attachment in by_kind["attachment"]:
        if attachment["mediaType"] == RUN_MEDIA_TYPE:
            facts = RunFacts.model_validate_json(attachment["body"])
        elif attachment["mediaType"] == SCENARIO_MEDIA_TYPE:
            scenario_facts[attachment["testCaseStartedId"]] = json.loads(attachment["body"])
        elif attachment["mediaType"] == OBSERVATION_MEDIA_TYPE:
            place = (attachment["testCaseStartedId"], attachment["testStepId"])
            observations[place].append(observation_from_json(json.loads(attachment["body"])))

    inexpressible = {**INEXPRESSIBLE.get(envelope.provider.language, {}), **(facts.inexpressible if facts else {})}
    covered = [frozenset(deviation.ids) for deviation in facts.deviations] if facts else []
    results = []
    for attempt in by_kind["testCaseStarted"]:
        case = cases[attempt["testCaseId"]]
        scenario = scenarios[case["pickleId"]]
        written = dict(zip((step["id"] for step in pickles[case["pickleId"]]["steps"]), scenario.steps, strict=True))
        steps = []
        for planned in case["testSteps"]:
            place = (attempt["id"], planned["id"])
            result: Any = finished[place]["testStepResult"] if place in finished else {"status": "UNDEFINED"}
            duration = result.get("duration", {"seconds": 0, "nanos": 0})
            steps.append(
                StepResult(
                    written.get(planned.get("pickleStepId")),
                    hooks.get(planned.get("hookId")),
                    Status[result["status"]],
                    result.get("message"),
                    duration["seconds"] + duration["nanos"] / 1e9,
                    tuple(observations.get(place, ())),
                )
            )
        own = scenario_facts.get(attempt["id"], {})
        status = max(step.status for step in steps)
        missing = missing_capabilities(scenario, envelope.declaration.declared, suite_tags)
        deviations = tuple(position for position, ids in enumerate(covered) if scenario.id in ids)
        outcome = _outcome(status, missing, inexpressible, bool(deviations), bool(own.get("missingFlags")))
        results.append(
            ScenarioResult(
                scenario, status, outcome, tuple(steps), missing, deviations, bool(own.get("baseContextAdded"))
            )
        )
    return Report(envelope, tuple(results), facts, inexpressible)


def _outcome(
    status: Status,
    missing: tuple[str, ...],
    inexpressible: Mapping[str, str],
    deviates: bool,
    lacks_flags: bool,
) -> Outcome:
    if status is Status.PASSED:
        return Outcome.PASSED
    if status is Status.SKIPPED:
        if any(tag in inexpressible for tag in missing):
            return Outcome.INEXPRESSIBLE
        return Outcome.DECLINED if missing else Outcome.SKIPPED
    if lacks_flags:
        return Outcome.NOT_TESTED
    return Outcome.KNOWN_DEVIATION if deviates else Outcome.FAILED
