"""Runs a plan's scenarios in behave's ModelRunner."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from behave import model
from behave.api.pending_step import StepNotImplementedError
from behave.configuration import Configuration
from behave.formatter.base import StreamOpener
from behave.model_type import Status as BehaveStatus
from behave.parser import Parser
from behave.runner import Context, ModelRunner

from tck.conformance.cases import Result, TestCase
from tck.conformance.formatter import Formatter
from tck.conformance.plan import RunPlan
from tck.core.errors import Hang, ProviderFault, ScenarioError, SetupError, describe, message_of, users_traceback
from tck.files.logs import printed_since, printed_so_far
from tck.report.protocol import Status
from tck.report.writer import Recorder
from tck.suite.declaration import Declaration
from tck.suite.definitions import BEHAVE_STEP_TYPES, Binding
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Scenario, Step
from tck.worker.debugger import DEBUGGER
from tck.worker.host import Host


class _EndOfRun(BaseException):
    """Carries a set-up error out through behave, which would record any Exception as a failed step."""

    def __init__(self, error: SetupError) -> None:
        self.error = error


class _RunAgain(BaseException):
    """Leaves behave, which cannot take a scenario back, when an attempt's failure may be the backend's."""


def execute(host: Host, plan: RunPlan, declaration: Declaration, recorder: Recorder) -> None:
    """Run the plan's scenarios, and try again those whose failure may be the backend's.

    It all runs on the provider's thread, which saves two changes of thread for each call. A hang takes that
    thread and behave's stack with it, and the rest is then run from this one, a call at a time.
    """
    remaining, to_repeat, has_hung, has_failed = plan.scenarios, None, False, False
    while remaining:
        runner = _Runner(host, replace(plan, scenarios=remaining), declaration, recorder, to_repeat)
        runner.has_failed = has_failed
        try:
            try:
                runner.run() if has_hung else host.watchdog.supervise(runner.run)
            except Hang as hang:
                has_hung = True
                runner.finish_hung_case(hang)
            remaining, to_repeat = remaining[runner.cases_begun :], None
        except _RunAgain:
            remaining, to_repeat = remaining[runner.cases_begun - 1 :], runner.case
            runner.case.await_backend()
        except _EndOfRun as end:
            raise end.error from None
        has_failed = runner.has_failed


class _Context(Context):  # type: ignore[misc]
    def __init__(self, runner: _Runner) -> None:
        super().__init__(runner)
        self._tck_cleanups = runner.cleanups

    def __setattr__(self, name: str, value: Any) -> None:
        """behave walks the call stack at each assignment, and it assigns these two before every step."""
        if name not in ("text", "table") or value is not getattr(self, name, False):
            super().__setattr__(name, value)

    def add_cleanup(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> None:
        """In behave's own, a cleanup that fails or hangs goes unrecorded. Ours all end with their scenario."""
        named.pop("layer", None)
        self._tck_cleanups.append(lambda: function(*arguments, **named))


@functools.cache
def _configuration() -> Any:
    # Any behave.ini, setup.cfg or ~/.behaverc could filter the run down to nothing.
    return Configuration(["--no-capture", "--no-capture-hooks", "--no-summary"], load_config=False)


class _Match:
    """What behave runs for a step."""

    def __init__(self, run: Callable[[Any], None]) -> None:
        self.run = run


class _Runner(ModelRunner):  # type: ignore[misc]
    def __init__(
        self, host: Host, plan: RunPlan, declaration: Declaration, recorder: Recorder, to_repeat: TestCase | None
    ) -> None:
        """`to_repeat` is an earlier attempt at the plan's first scenario."""
        config, uris = _configuration(), {scenario.uri for scenario in plan.scenarios}
        pickle_ids = {scenario.pickle_id for scenario in plan.scenarios}
        super().__init__(
            config, [build_feature(file, pickle_ids) for file in plan.files if file.uri in uris], step_registry=self
        )
        self._host, self._plan, self._declaration = host, plan, declaration
        self._formatter = Formatter(StreamOpener(), config, recorder)
        self._to_repeat = to_repeat
        self.formatters = [self._formatter]
        self.cases_begun, self.has_failed, self._printed = 0, False, 0
        self.cleanups: list[Callable[[], object]] = []
        self._is_releasing = False

    def run(self) -> None:
        self.context = _Context(self)
        self.run_model()

    def run_case(self, scenario: CompiledScenario, run_steps: Callable[[], bool]) -> bool:
        earlier, self._to_repeat = self._to_repeat, None
        case = self.case = scenario.tck_case = TestCase(self._plan, self._declaration, scenario.source, earlier)
        self.cases_begun += 1
        self._is_releasing = False
        self._printed = printed_so_far() if self._plan.options.keep_output else 0
        case.admit(is_cancelled=self.has_failed and self._plan.options.exit_first)
        if earlier is None:
            self._formatter.write_gate(case)
        if case.session is not None:
            self.context.tck = case.session
            run_steps()
        self._finish_case()
        return False

    def finish_hung_case(self, hang: Hang) -> None:
        failure = self.case.failure(hang, str(hang))
        if self._is_releasing:
            self._finish_case(failure)
        else:
            self.case.check_backend()
            self.case.finish_step(failure)
            self._finish_case()

    def _finish_case(self, failure: Result | None = None) -> None:
        case, self._is_releasing = self.case, True
        case.skip_remaining_steps()
        cleanup_failure = self._run_cleanups()
        try:
            release = case.release()
        except SetupError as error:
            raise _EndOfRun(error) from None
        result = failure or cleanup_failure or release
        if result.status > Status.SKIPPED:
            case.check_backend()
        case.finish_step(result)
        if case.doubt:
            raise _RunAgain
        self.has_failed |= case.fails_the_run
        if self._plan.options.keep_output:
            self._plan.outputs[case.scenario.id] = self._host.redactor.text(printed_since(self._printed))
        self._formatter.write_rest(case)

    def find_match(self, step: Any) -> _Match | None:
        """behave calls this to find a step's definition."""
        bindings = self._plan.definitions.bindings(step.name, step.step_type)
        return _Match(lambda context: self._run_step(step, bindings[0])) if len(bindings) == 1 else None

    def _run_step(self, step: Any, binding: Binding) -> None:
        try:
            self._error: BaseException | None = None
            step.tck_result = self._result_of(step, binding)
            DEBUGGER.raise_refusal()
            if step.tck_result:
                self.case.check_backend()
                self.case.debug(self._error)
                DEBUGGER.raise_refusal()
        except ScenarioError as error:
            file = next(file for file in self._plan.files if file.uri == self.case.scenario.uri)
            raise _EndOfRun(SetupError(f"{file.place(step.line)}: {error.message}", error.hint)) from None
        except SetupError as error:
            raise _EndOfRun(error) from None
        if step.tck_result:
            raise AssertionError(step.tck_result.message)

    def _result_of(self, step: Any, binding: Binding) -> Result | None:
        """None if it passed. In a step of ours, an exception that blames neither provider nor set-up is our bug."""
        try:
            if not binding.definition.is_ours:
                return self._run_users_code(lambda: binding.call(self.context), "The step")
            binding.call(self.context)
        except AssertionError as error:
            return self._failure(error)
        except SetupError:
            raise
        except Exception:
            message = f'The step "{step.name}" failed in provider-tck itself. This is no fault of the provider\'s.'
            raise SetupError(message, "Please report it, with this traceback.", traceback.format_exc()) from None
        return None

    def _run_cleanups(self) -> Result | None:
        failures = []
        while self.cleanups:
            try:
                failures.append(self._run_users_code(self.cleanups.pop(), "A cleanup"))
            except ProviderFault as fault:
                failures.append(self._failure(fault))
        failure = next(filter(None, failures), None)
        return Result(Status.FAILED, f"A cleanup failed: {failure.message}") if failure else None

    def _run_users_code(self, function: Callable[[], object], what: str) -> Result | None:
        timeouts = self._plan.stack.timeouts
        try:
            self._host.watchdog.call(function, max(timeouts.ready, timeouts.event) + timeouts.call, what)
        except (ProviderFault, SetupError):
            raise
        except _EndOfRun as end:
            raise end.error from None
        except StepNotImplementedError as error:
            return Result(Status.PENDING, describe(error))
        except AssertionError as error:
            return self._failure(error)
        except BaseException as error:
            return self.case.failure(error, users_traceback(error, file_names_only=True))
        return None

    def _failure(self, error: AssertionError) -> Result:
        self._error = error
        return self.case.failure(error, message_of(error) or users_traceback(error, file_names_only=True))


class CompiledScenario(model.Scenario):  # type: ignore[misc]
    """behave's scenario, built from Gherkin's pickle, because behave's own parser silently disagrees with Gherkin's."""

    def __init__(self, scenario: Scenario, pickle: dict[str, Any], feature: Any) -> None:
        steps = [
            _step(scenario.uri, step, BEHAVE_STEP_TYPES[pickled["type"]])
            for step, pickled in zip(scenario.steps, pickle["steps"], strict=True)
        ]
        # Without @wip, under which behave lets pending steps pass.
        tags = [model.Tag(tag[1:], scenario.line) for tag in scenario.tags if tag != "@wip"]
        super().__init__(scenario.uri, scenario.line, "Scenario", scenario.name, tags, steps, parent=feature)
        self.feature = feature
        self.source = scenario

    @property
    def effective_tags(self) -> set[str]:
        """A pickle has its feature's and its rule's already."""
        return set(self.tags)

    def compute_status(self) -> Any:
        """The case keeps the results. behave's own tally is slow, and nothing reads it."""
        return BehaveStatus.skipped if self.should_skip else BehaveStatus.passed

    def run(self, runner: Any) -> bool:
        """behave has no callback for a scenario's end, and its cleanups come after its last hook."""
        return bool(runner.run_case(self, lambda: model.Scenario.run(self, runner)))


def build_feature(file: FeatureFile, pickle_ids: set[str]) -> Any:
    node = file.document.get("feature", {})
    feature = model.Feature(file.uri, 1, "Feature", node.get("name", ""), language=node.get("language"))
    feature.parser = Parser(language="en")  # For context.execute_steps.
    # Made one at a time, so that a long suite is never in memory as behave's objects all at once.
    feature.run_items = _Scenarios(file, pickle_ids, feature)
    return feature


class _Scenarios:
    def __init__(self, file: FeatureFile, pickle_ids: set[str], feature: Any) -> None:
        self._chosen = [
            pair for pair in zip(file.scenarios, file.pickles, strict=True) if pair[0].pickle_id in pickle_ids
        ]
        self._feature = feature

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Any:
        return (CompiledScenario(scenario, pickle, self._feature) for scenario, pickle in self._chosen)


def _step(uri: str, step: Step, step_type: str) -> Any:
    table = model.Table(list(step.table[0]), [list(row) for row in step.table[1:]], step.line) if step.table else None
    text = None if step.docstring is None else model.Text(step.docstring, line=step.line)
    return model.Step(uri, step.line, step.keyword, step_type, step.text, text, table)
