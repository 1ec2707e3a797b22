"""Defines the behave formatters. One records step results, and `behave -f tck:Formatter` also writes a stream."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

from behave.formatter import base
from behave.model_type import Status as BehaveStatus

from tck.conformance.facts import outline_of, own_words, run_facts, what_was_tested
from tck.conformance.scenario_run import PASSED, SKIPPED, ScenarioRun, StepEnd
from tck.core.errors import describe, message_of
from tck.core.redaction import REDACTOR
from tck.report.protocol import Status
from tck.report.storing import SizeBudget, redacted
from tck.report.writer import write_stream


class StepListener(base.Formatter):  # type: ignore[misc]
    """Passes the start and the result of each step to the `ScenarioRun` in the scenario's attribute `tck_run`."""

    def scenario(self, scenario: Any) -> None:
        self._scenario = scenario

    def match(self, match: Any) -> None:
        if run := getattr(self._scenario, "tck_run", None):
            run.start_step()

    def result(self, step: Any) -> None:
        if run := getattr(self._scenario, "tck_run", None):
            run.finish_step(getattr(step, "tck_end", None) or _end_of(step))


class Formatter(StepListener):
    """Writes Cucumber Messages under plain behave. Each scenario has one attempt."""

    name = "provider-tck"
    description = "Cucumber Messages, with provider-tck's observations as attachments"

    def __init__(self, stream_opener: Any, config: Any) -> None:
        super().__init__(stream_opener, config)
        self._scenarios: list[Any] = []

    def scenario(self, scenario: Any) -> None:
        super().scenario(scenario)
        self._scenarios.append(scenario)

    def close(self) -> None:
        runs: list[ScenarioRun] = [scenario.tck_run for scenario in self._scenarios if hasattr(scenario, "tck_run")]
        if runs:
            plan = replace(runs[0].plan, scenarios=[run.scenario for run in runs])
            budget, own = SizeBudget(), own_words(plan)
            attempts = [budget.fit(redacted(run.attempt(), REDACTOR, own)) for run in runs]
            facts = run_facts(plan, runs[0].declaration) | {"tested": what_was_tested(plan)}
            judged = [[(attempt, attempt.result())] for attempt in attempts]
            write_stream(self.open(), outline_of(plan), judged, attempts[0].steps[0].began, facts)
        else:
            print("No scenario went through provider-tck's hooks, so there are no messages.", file=sys.stderr)
        self.close_stream()


def _end_of(step: Any) -> StepEnd:
    if step.status in (BehaveStatus.passed, BehaveStatus.skipped):
        return PASSED if step.status is BehaveStatus.passed else SKIPPED
    if step.status in (BehaveStatus.pending, BehaveStatus.pending_warn):
        return StepEnd(Status.PENDING, step.error_message)
    explain = message_of if isinstance(step.exception, AssertionError) else describe
    return StepEnd(Status.FAILED, (step.exception and explain(step.exception)) or step.error_message)
