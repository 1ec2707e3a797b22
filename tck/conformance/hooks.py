"""Implements the hooks of environment.py, so that plain `behave -D target=FILE` can run the suite.

They set up and skip scenarios as `tck run` does, but in behave's own process, and they never repeat a scenario.
"""

from __future__ import annotations

import contextlib
import threading
from pathlib import Path
from typing import Any

from behave.runner import the_step_registry as registry

from tck.conformance.behave_redaction import redact_output
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.conformance.scenario_run import ScenarioRun, StepEnd
from tck.conformance.setup_checks import refuse_short_timeouts
from tck.core.errors import NoWitness, SetupError
from tck.files.text import normalised, read_text
from tck.report.attempt import AttemptResult
from tck.report.protocol import Status
from tck.suite.scenarios import Scenario
from tck.worker.host import Host
from tck.worker.stack import Stack

DEFAULT_TARGET = "tck.reference:in_process"


def before_all(context: Any) -> None:
    redact_output(context)
    context.add_cleanup((cleanups := contextlib.ExitStack()).close)
    host = cleanups.enter_context(contextlib.closing(Host(context.config.userdata.get("target", DEFAULT_TARGET))))
    threading.Thread(target=host.watchdog.serve, name="tck-calls", daemon=True).start()
    plan = make_plan(host, Stack(host, host.only_adoption()), RunOptions(partial=True))
    refuse_short_timeouts(plan.stack)
    cleanups.enter_context(plan.stack.opened())
    plan = plan.with_backend_checked()
    context.tck_plan, context.tck_declaration = plan, plan.declaration()
    # As in `tck run`: with the adoption's own steps, and with ours under any keyword.
    registry.clear()
    for definition in plan.definitions.all:
        registry.steps[definition.step_type].append(definition.matcher)


def before_scenario(context: Any, scenario: Any) -> None:
    run = scenario.tck_run = ScenarioRun(context.tck_plan, context.tck_declaration, _ours(context.tck_plan, scenario))
    try:
        gate = run.admit()
    except SetupError as error:
        run.finish_step(StepEnd(Status.FAILED, str(error)))
        context.abort(reason=error.message)
        raise
    if gate.status is Status.FAILED:
        raise SetupError(str(gate.message))
    if gate.status is Status.SKIPPED:
        scenario.skip(gate.message)
    context.tck = run.session


def after_step(context: Any, step: Any) -> None:
    """Records a failed step. A set-up error ends the run, since it would fail every later scenario too."""
    if isinstance(step.exception, NoWitness):
        step.tck_end = context.scenario.tck_run.give_up(step.exception)
    elif isinstance(step.exception, SetupError):
        context.abort(reason=step.exception.message)
    elif step.status.has_failed():
        run = context.scenario.tck_run
        try:
            run.fail(step.exception, str(step.exception))
        except SetupError as error:
            context.abort(reason=error.message)
            raise
        if run.attempt().result() is AttemptResult.EXCUSED:
            print("This failure may not be the provider's. `tck run` would repeat the scenario.")


def after_scenario(context: Any, scenario: Any) -> None:
    if (run := getattr(scenario, "tck_run", None)) is None:
        return
    run.skip_remaining_steps()
    try:
        release = run.release()
    except SetupError as error:
        release = StepEnd(Status.FAILED, str(error))
        context.abort(reason=error.message)
    run.finish_step(release)
    assert release.status is not Status.FAILED, release.message
    crashes = context.tck_plan.stack.harness.late_crashes()
    assert not crashes, crashes[0].message


def _ours(plan: RunPlan, scenario: Any) -> Scenario:
    """Finds the planned scenario that corresponds to one from behave's parser."""
    text = read_text(Path(scenario.filename))
    for file in plan.files:
        if normalised(file.text) == text and (found := [s for s in file.scenarios if s.line == scenario.line]):
            return found[0]
    hint = "Install the checkout with `pip install --editable .`, or name the folder in the adoption's extensions=."
    raise SetupError(f"{scenario.location} is in neither the installed suite nor the adoption's extensions.", hint)
