"""The jobs that a worker does for `tck run`."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from tck.backends import Embedded, Flagd, HttpStub
from tck.conformance.behave_runner import execute
from tck.conformance.formatter import begin_stream, run_facts, what_was_tested
from tck.conformance.options import RunOptions
from tck.conformance.patience import FIRST_LOOK
from tck.conformance.plan import RunPlan, make_plan
from tck.conformance.trials import Trial, TrialRecorder
from tck.core.adoption import Adoption, Timeouts, with_changes
from tck.core.capabilities import DECLARABLE, DELIVERY, OPT_IN, Need
from tck.core.errors import SetupError
from tck.core.harm import Harm
from tck.report.writer import cannot_write
from tck.suite.declaration import Declaration
from tck.suite.loading import load_suite
from tck.suite.scenarios import Scenario
from tck.worker.debugger import DEBUGGER
from tck.worker.host import Host
from tck.worker.stack import Stack

_WAITING = frozenset({"@clean-shutdown", "@lifecycle", "@orderly-events", "@reinitialization"})


def check(host: Host, **options: Any) -> list[dict[str, Any]]:
    """Plan every adoption of the target, so that a refusal comes before any of them starts."""
    DEBUGGER.install(host.terminal)  # A module may have a breakpoint too.
    plans = {variable: _plan(host, variable, options) for variable in host.adoptions}
    DEBUGGER.raise_refusal()
    return [
        {
            "variable": variable,
            "name": plan.stack.adoption.name,
            "exclusive_key": testbed.exclusive_key if (testbed := plan.stack.control.testbed) else None,
            "can_be_copied": _can_be_copied(plan.stack.adoption),
            "has_browser": getattr(plan.stack.adoption.provider, "_tck_kind", None) == "browser",
            "scenario_ids": [scenario.id for scenario in plan.scenarios],
            "deviations": [
                plan.deviation_facts(deviation) | {"summary": host.redactor.authors_text(deviation.summary)}
                for deviation in plan.stack.adoption.known_deviations
            ],
        }
        for variable, plan in plans.items()
        if plan.scenarios
    ]


def _can_be_copied(adoption: Adoption) -> bool:
    """A subclass, like any backend of the adopter's, may touch something that its copies would share."""
    return type(adoption.backend) in (Embedded, Flagd, HttpStub) if adoption.parallel is None else adoption.parallel


def open_backend(host: Host, variable: str, **options: Any) -> list[dict[str, Any]]:
    """Returns the scenarios that any worker may run, each with its position in the plan."""
    plan, declaration = _open(host, variable, options)
    return [
        {"position": position, "waits": _waits_in(scenario), "is_known": bool(plan.deviations_naming(scenario))}
        for position, scenario in enumerate(plan.scenarios)
        if not (scenario.is_extension or plan.missing(scenario, declaration) or plan.unserved_flags(scenario))
    ]


def _waits_in(scenario: Scenario) -> int:
    """A rough count, from its capabilities."""
    needs = [DECLARABLE[tag].need for tag in scenario.tags if tag in DECLARABLE]
    return sum(need not in (None, Need.FLAGS, Need.FIELDS) for need in needs) + len(
        _WAITING.intersection(scenario.tags)
    )


def try_scenario(host: Host, variable: str, position: int, **options: Any) -> dict[str, Any]:
    DEBUGGER.install(None)  # Two prompts cannot share a terminal, so a breakpoint sends the run back to one worker.
    plan, declaration = _open(host, variable, options)
    scenario, recorder = plan.scenarios[position], TrialRecorder()
    began, used = time.monotonic(), time.process_time()
    execute(host, replace(plan, scenarios=[scenario]), declaration, recorder)
    seconds = time.monotonic() - began
    waited = max(0, seconds - (time.process_time() - used))
    trial = recorder.trial(position, seconds, waited, plan.outputs.pop(scenario.id, ""))
    # Discovery cuts its waits short in any case, and its draft is there to be run.
    waited_in_vain = plan.options.discover and trial.may_be_timed_out and not trial.met_an_error
    return vars(replace(trial, is_excused=waited_in_vain or plan.excuses(scenario, Harm(trial.harm or Harm.UNKNOWN))))


def run(
    host: Host, variable: str, stream_path: str, trials: Sequence[Any], began: int, is_cut_short: bool, **options: Any
) -> dict[str, Any]:
    """Write the stream, and return what only the worker can know.

    Scenarios that have no trial yet are run here, unless the run `is_cut_short`.
    """
    DEBUGGER.install(host.terminal)
    plan, declaration = _open(host, variable, options)
    done = {trial["position"]: Trial(**trial) for trial in trials}
    with host.memory.pop(("open", variable))[2], _opened(stream_path) as file:
        stream = begin_stream(file, plan, began)
        for is_done, group in itertools.groupby(enumerate(plan.scenarios), key=lambda pair: pair[0] in done):
            if is_done:
                for position, scenario in group:
                    done[position].replay(stream, scenario.pickle_id)
                    plan.outputs[scenario.id] = done[position].output
            elif not is_cut_short:
                execute(host, replace(plan, scenarios=[scenario for _, scenario in group]), declaration, stream)
        if not is_cut_short:
            stream.end(run_facts(plan, declaration))
        return {
            "envelope": _envelope_members(host, plan, declaration),
            "outputs": {id: text for id, text in plan.outputs.items() if text},
            "implements": plan.stack.identity.implements,
            "was_debugged": DEBUGGER.was_used,
        }


def _open(host: Host, variable: str, options: dict[str, Any]) -> tuple[RunPlan, Declaration]:
    """The backend stays open for the worker's later jobs."""
    if ("open", variable) not in host.memory:
        plan = _plan(host, variable, options)
        with contextlib.ExitStack() as opened:
            opened.enter_context(plan.stack.opened())
            host.memory["open", variable] = plan.with_backend_checked(), plan.declaration(), opened.pop_all()
    plan, declaration, _ = host.memory["open", variable]
    return plan, declaration


@contextlib.contextmanager
def _opened(path: str) -> Iterator[TextIO]:
    try:
        with Path(path).open("w", encoding="utf-8", newline="\n") as file:
            yield file
    except OSError as error:
        raise cannot_write(path, error) from None


def _plan(host: Host, variable: str, options: dict[str, Any]) -> RunPlan:
    if ("plan", variable) not in host.memory:
        asked, adoption = RunOptions(**options), host.adoptions[variable]
        if asked.discover:
            timeouts = FIRST_LOOK if adoption.timeouts == Timeouts() else adoption.timeouts
            # Only the adoption can know that it translates a date rule.
            opted = {tag for tag in OPT_IN if tag in adoption.capabilities}
            opted |= DELIVERY if isinstance(adoption.backend, (Embedded, HttpStub)) else set()
            everything = load_suite(asked.suite).every_capability | opted
            adoption = with_changes(adoption, capabilities=everything, known_deviations=(), timeouts=timeouts)
        stack = Stack(host, adoption, while_driver_starts=lambda: load_suite(asked.suite))
        if asked.pdb and not stack.harness.can_debug:
            raise SetupError(f"{adoption.name}: --pdb is for providers in Python.", "A failure shows its frames.")
        host.memory["plan", variable] = make_plan(host, stack, asked)
    plan: RunPlan = host.memory["plan", variable]
    return plan


def _envelope_members(host: Host, plan: RunPlan, declaration: Declaration) -> dict[str, Any]:
    adoption, tested = plan.stack.adoption, what_was_tested(plan)
    # An adopter's own scenario is no evidence for a capability.
    examined = {
        tag for s in plan.scenarios if not s.is_extension and not plan.missing(s, declaration) for tag in s.tags
    }
    return {
        "provider": {
            **{name: tested.get(name) for name in ("name", "language", "version", "configuration")},
            "repository": adoption.repository and host.redactor.authors_uri(adoption.repository),
        },
        "sdk": {"name": tested["sdk"], "version": tested["sdkVersion"]},
        "tck": {"specRevision": plan.suite.revision, "specRelease": plan.suite.release.spec_release},
        "backend": {"controlApi": plan.stack.control.backend.control_api, "description": tested.get("backend")},
        "declaration": {"declared": sorted(declaration.declared if plan.options.partial else examined)},
        "knownDeviations": [
            {
                "summary": host.redactor.authors_text(d.summary),
                "capability": d.capability,
                "issue": d.issue and host.redactor.authors_uri(d.issue),
            }
            for d in adoption.known_deviations
        ]
        or None,
    }
