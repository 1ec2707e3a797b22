"""The behave formatter. behave tells it of some steps only, and it gives every planned one a result."""

from __future__ import annotations

from typing import Any

from behave.formatter.base import Formatter

from tck.conformance.cases import PASSED, SKIPPED, Case, Result
from tck.report.protocol import Status
from tck.report.writer import Recorder


class MessagesFormatter(Formatter):  # type: ignore[misc]
    name = "provider-tck"

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def attempt_started(self, case: Case) -> None:
        self._case = case
        self._steps_left, self._written = len(case.scenario.steps), 0

    def case_started(self, case: Case) -> None:
        self.attempt_started(case)
        self._recorder.start_case(case.scenario.pickle_id)
        self._recorder.start_step()

    def gate_finished(self, result: Result) -> None:
        self._finish_step(result)
        self._recorder.flush()  # If the provider kills the worker, this tells where.
        self._recorder.hold()

    def match(self, match: Any) -> None:
        self._recorder.start_step()

    def result(self, step: Any) -> None:
        self.step_finished(step.tck_result or (SKIPPED if step.status.name == "skipped" else PASSED))

    def step_finished(self, result: Result) -> None:
        self._steps_left -= 1
        self._finish_step(result)

    def release_started(self) -> None:
        for _ in range(self._steps_left):
            self._recorder.start_step()
            self._finish_step(SKIPPED)
        self._recorder.start_step()

    def case_finished(self, release: Result) -> None:
        self._recorder.describe_scenario(self._case.facts())
        self._finish_step(release)
        if self._case.doubt:
            self._recorder.discard_held()
        else:
            self._recorder.finish_case()
            self._recorder.flush()

    def close(self) -> None:
        """The stream is not behave's to close."""

    def _finish_step(self, result: Result) -> None:
        session = self._case.session
        if session is not None:
            if result.status > Status.SKIPPED:
                self._case.check_backend()
            for observation in session.observations[self._written :]:
                self._recorder.observe(observation)
            self._written = len(session.observations)
        self._recorder.finish_step(result.status, result.message)
