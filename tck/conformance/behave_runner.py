"""Runs one scenario in behave's ModelRunner."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Callable
from typing import Any

from behave import model
from behave.api.pending_step import StepNotImplementedError
from behave.configuration import Configuration
from behave.formatter.base import StreamOpener
from behave.model_type import Status as BehaveStatus
from behave.parser import Parser
from behave.runner import Context, ModelRunner

from tck.conformance.formatter import StepListener
from tck.conformance.plan import RunPlan
from tck.conformance.scenario_run import SKIPPED, ScenarioRun, StepEnd
from tck.core.errors import (
    Hang,
    NoWitness,
    ProviderFault,
    ScenarioError,
    SetupError,
    describe,
    message_of,
    users_traceback,
)
from tck.report.attempt import Attempt
from tck.report.protocol import Status
from tck.suite.declaration import DeclaredCapabilities
from tck.suite.definitions import BEHAVE_STEP_TYPES, Binding
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Scenario, Step
from tck.worker.debugger import DEBUGGER

_UNKNOWN_FRAME = ("", 0, "", "")


def run_scenario(
    plan: RunPlan,
    declaration: DeclaredCapabilities,
    scenario: Scenario,
    on_step: Callable[[ScenarioRun], None] = lambda _: None,
) -> Attempt:
    """Runs the scenario once, and returns what happened. Raises SetupError if the set-up is at fault.

    behave runs on the provider's thread, which saves two thread switches for each call. If a call hangs, that thread is
    abandoned, and the scenario is finished on the calling thread.
    """
    runner = _Runner(ScenarioRun(plan, declaration, scenario, on_step))
    try:
        try:
            plan.stack.watchdog.supervise(runner.run)
        except Hang as hang:
            runner.finish_after(hang)
    except _EndOfRun as end:
        raise end.error from None
    return runner.scenario_run.attempt()


class _EndOfRun(BaseException):
    """Carries a set-up error out through behave, which would record any Exception as a failed step."""

    def __init__(self, error: SetupError) -> None:
        self.error = error


class _Context(Context):  # type: ignore[misc]
    def __init__(self, runner: _Runner) -> None:
        super().__init__(runner)
        self._tck_cleanups = runner.cleanups

    def __setattr__(self, name: str, value: Any) -> None:
        """Assigns without walking the call stack. behave does that for a warning that only its own matchers cause."""
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self._stack[0][name], self._record[name] = value, _UNKNOWN_FRAME
            self._origin.setdefault(name, self._mode)

    def add_cleanup(self, function: Callable[..., Any], *arguments: Any, **named: Any) -> None:
        """Runs the function when the scenario ends. behave's own version would not record a failure or a hang."""
        named.pop("layer", None)
        self._tck_cleanups.append(lambda: function(*arguments, **named))


@functools.cache
def _configuration() -> Any:
    # Any behave.ini, setup.cfg or ~/.behaverc could filter the run down to nothing.
    return Configuration(["--no-capture", "--no-capture-hooks", "--no-summary"], load_config=False)


class _Match:
    """Wraps a step's function in the interface that behave expects."""

    def __init__(self, run: Callable[[Any], None]) -> None:
        self.run = run


class _Runner(ModelRunner):  # type: ignore[misc]
    def __init__(self, scenario_run: ScenarioRun) -> None:
        super().__init__(_configuration(), step_registry=self)
        self.scenario_run, self._plan = scenario_run, scenario_run.plan
        self.formatters = [StepListener(StreamOpener(), self.config)]
        self.cleanups: list[Callable[[], object]] = []
        self._file, self._pickle = self._plan.source_of(scenario_run.scenario)
        self._is_releasing = False

    def run(self) -> None:
        self.scenario_run.admit()
        if self.scenario_run.session is not None:
            self.context = _Context(self)
            self.context.tck = self.scenario_run.session
            self.features = [_feature_with(self._file, self.scenario_run, self._pickle)]
            self.run_model()
        self._release()

    def finish_after(self, hang: Hang) -> None:
        failure = self.scenario_run.fail(hang, str(hang))
        if self._is_releasing:
            self._release(failure)
        else:
            self.scenario_run.finish_step(failure)
            self._release()

    def _release(self, failure: StepEnd | None = None) -> None:
        self._is_releasing = True
        self.scenario_run.skip_remaining_steps()
        cleanup_failure = self._run_cleanups()
        release = self.scenario_run.release()
        self.scenario_run.finish_step(failure or cleanup_failure or release)

    def find_match(self, step: Any) -> _Match | None:
        """Returns the definition of a step. behave calls this."""
        bindings = self._plan.definitions.bindings(step.name, step.step_type)
        return _Match(lambda context: self._run_step(step, bindings[0])) if len(bindings) == 1 else None

    def _run_step(self, step: Any, binding: Binding) -> None:
        try:
            self._error: BaseException | None = None
            step.tck_end = self._failure_in(step, binding)
            DEBUGGER.raise_refusal()
            if step.tck_end:
                self.scenario_run.debug(self._error)
                DEBUGGER.raise_refusal()
        except ScenarioError as error:
            if self.scenario_run.has_failed:  # It needs what the failed step should have given.
                step.tck_end = SKIPPED
                return
            raise _EndOfRun(SetupError(f"{self._file.place(step.line)}: {error.message}", error.hint)) from None
        except SetupError as error:
            raise _EndOfRun(error) from None
        if step.tck_end and not self.scenario_run.goes_on:
            raise AssertionError(step.tck_end.message)

    def _failure_in(self, step: Any, binding: Binding) -> StepEnd | None:
        """Runs the step, and returns its failure. An unexpected exception in one of our steps is a set-up error."""
        try:
            if not binding.definition.is_ours:
                return self._run_users_code(lambda: binding.call(self.context), "The step")
            binding.call(self.context)
        except AssertionError as error:
            return self._failure(error)
        except NoWitness as missing:
            return self.scenario_run.give_up(missing)
        except SetupError:
            raise
        except Exception:
            message = f'The step "{step.name}" failed in provider-tck itself. The provider is not at fault.'
            raise SetupError(message, "Please report it, with this traceback.", traceback.format_exc()) from None
        return None

    def _run_cleanups(self) -> StepEnd | None:
        failures = []
        while self.cleanups:
            try:
                failures.append(self._run_users_code(self.cleanups.pop(), "A cleanup"))
            except ProviderFault as fault:
                failures.append(self._failure(fault))
        failure = next(filter(None, failures), None)
        return StepEnd(Status.FAILED, f"A cleanup failed: {failure.message}") if failure else None

    def _run_users_code(self, function: Callable[[], object], what: str) -> StepEnd | None:
        timeouts = self._plan.stack.timeouts
        try:
            self._plan.stack.watchdog.call(function, max(timeouts.ready, timeouts.event) + timeouts.call, what)
        except (ProviderFault, SetupError):
            raise
        except _EndOfRun as end:
            raise end.error from None
        except StepNotImplementedError as error:
            return self.scenario_run.fail(error, describe(error), Status.PENDING)
        except AssertionError as error:
            return self._failure(error)
        except BaseException as error:
            return self.scenario_run.fail(error, users_traceback(error, file_names_only=True))
        return None

    def _failure(self, error: AssertionError) -> StepEnd:
        self._error = error
        return self.scenario_run.fail(error, message_of(error) or users_traceback(error, file_names_only=True))


class _PickledScenario(model.Scenario):  # type: ignore[misc]
    """A behave scenario that is built from Gherkin's pickle. behave's own parser reads some files differently."""

    def __init__(self, run: ScenarioRun, pickle: dict[str, Any], feature: Any) -> None:
        scenario = run.scenario
        steps = [
            _step(scenario.uri, step, BEHAVE_STEP_TYPES[pickled["type"]])
            for step, pickled in zip(scenario.steps, pickle["steps"], strict=True)
        ]
        # Without @wip, under which behave lets pending steps pass.
        tags = [model.Tag(tag[1:], scenario.line) for tag in scenario.tags if tag != "@wip"]
        super().__init__(scenario.uri, scenario.line, "Scenario", scenario.name, tags, steps, parent=feature)
        self.feature = feature
        self.tck_run = run

    @property
    def effective_tags(self) -> set[str]:
        """Returns the scenario's own tags. A pickle already includes those of its feature and rule."""
        return set(self.tags)

    def compute_status(self) -> Any:
        """Skips behave's slow calculation of the status. The ScenarioRun has the real results."""
        return BehaveStatus.skipped if self.should_skip else BehaveStatus.passed


def _feature_with(file: FeatureFile, run: ScenarioRun, pickle: dict[str, Any]) -> Any:
    node = file.document.get("feature", {})
    feature = model.Feature(file.uri, 1, "Feature", node.get("name", ""), language=node.get("language"))
    feature.parser = Parser(language="en")  # For context.execute_steps.
    feature.run_items = [_PickledScenario(run, pickle, feature)]
    return feature


def _step(uri: str, step: Step, step_type: str) -> Any:
    table = model.Table(list(step.table[0]), [list(row) for row in step.table[1:]], step.line) if step.table else None
    text = None if step.docstring is None else model.Text(step.docstring, line=step.line)
    return model.Step(uri, step.line, step.keyword, step_type, step.text, text, table)
