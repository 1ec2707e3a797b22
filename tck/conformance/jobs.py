"""Implements a worker's jobs for `tck run`. A worker runs scenarios and returns attempts; the parent decides."""

from __future__ import annotations

import contextlib
import time
from dataclasses import dataclass, replace
from typing import Any

from tck.backends import Embedded, Flagd, HttpStub
from tck.conformance import facts
from tck.conformance.behave_runner import run_scenario
from tck.conformance.discovery_plan import probing_arguments, trying_everything
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.conformance.scenario_run import ScenarioRun
from tck.conformance.setup_checks import refuse_short_timeouts
from tck.core.adoption import Adoption
from tck.core.capabilities import DECLARABLE, Need
from tck.core.declaration import Declaration
from tck.core.errors import ProviderFault, SetupError
from tck.files.logs import printed_since, printed_so_far
from tck.providers.harness import LateCrash
from tck.report.attempt import Attempt
from tck.report.storing import redacted
from tck.suite.declaration import DeclaredCapabilities, declaration_of, file_of, with_its_file
from tck.suite.loading import load_suite
from tck.suite.scenarios import Scenario
from tck.worker.debugger import DEBUGGER, NoDebugger
from tck.worker.evaluator import POLL_SECONDS, Evaluator
from tck.worker.host import Host
from tck.worker.stack import Stack

# Capabilities whose scenarios wait, although they need nothing of the backend.
_WAITING = frozenset({"@clean-shutdown", "@lifecycle", "@orderly-events", "@reinitialization"})


@dataclass
class _Open:
    """A plan whose backend stays open from one job to the next."""

    plan: RunPlan
    declaration: DeclaredCapabilities
    backend: contextlib.ExitStack
    own_words: frozenset[Any]
    given: Declaration
    # The provider's identity, as last reported to the parent.
    identity: object = None


def check(host: Host, **options: Any) -> list[dict[str, Any]]:
    """Plans every adoption of the target, so that an invalid one is refused before any of them runs."""
    DEBUGGER.install(host.terminal)  # A module may have a breakpoint too.
    plans = {}
    for variable in host.adoptions:
        plans[variable] = _plan(host, variable, options)
        if len(plans) > 1:  # This worker runs only the first, so the others' drivers would be idle.
            plans[variable].stack.harness.close()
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
            "declaration": host.memory[Declaration, variable].to_json(),
            "declaration_file": (file := file_of(plan.stack.adoption)) and str(file),
            "secrets": plan.stack.adoption.secrets,
        }
        for variable, plan in plans.items()
        if plan.scenarios
    ]


def open_backend(host: Host, variable: str, declaration: dict[str, Any], **options: Any) -> None:
    DEBUGGER.install(host.terminal)
    given = host.memory[Declaration, variable] = Declaration.from_json(declaration)
    plan = _plan(host, variable, options)
    with contextlib.ExitStack() as opened:
        opened.enter_context(plan.stack.opened())
        plan = plan.with_backend_checked()
        host.memory[_Open] = _Open(plan, plan.declaration(), opened.pop_all(), facts.own_words(plan), given)


def describe(host: Host) -> dict[str, Any]:
    """Returns what the parent needs to schedule the scenarios and to write their report."""
    plan, declaration = host.memory[_Open].plan, host.memory[_Open].declaration
    return {
        "outline": vars(facts.outline_of(plan)),
        "run_facts": facts.run_facts(plan, declaration),
        "envelope": facts.envelope_members(plan, declaration),
        "tested": facts.what_was_tested(plan),
        "declaration_note": facts.declaration_note(plan, declaration),
        "probing": probing_arguments(plan, declaration, host.memory[_Open].given) if plan.options.discover else {},
        "shareable": [
            {"position": position, "waits": _waits_in(scenario)}
            for position, scenario in enumerate(plan.scenarios)
            if not (scenario.is_extension or plan.is_stopped(scenario, declaration))
        ],
    }


def attempt(host: Host, position: int, watch_seconds: float, can_defer: bool) -> dict[str, Any] | None:
    """Runs a scenario, and then waits up to `watch_seconds` for a late crash.

    With `can_defer`, it returns None at a breakpoint, so that a worker with a terminal can take the scenario.
    """
    opened: _Open = host.memory[_Open]
    plan, scenario = opened.plan, opened.plan.scenarios[position]
    identity, printed, used = plan.stack.identity, printed_so_far(), time.process_time()

    def stored(attempt: Attempt) -> dict[str, Any]:
        return redacted(attempt, host.redactor, opened.own_words).to_json()

    def on_step(run: ScenarioRun) -> None:
        """Reports progress, so that the parent knows the step and any earlier failure if this process dies."""
        host.progress(stored(run.attempt()) if run.has_failed else run.steps_done)

    try:
        made = run_scenario(plan, opened.declaration, scenario, on_step)
    except NoDebugger:
        if can_defer:
            return None
        raise
    crashes = _watch(plan.stack, scenario, watch_seconds) if watch_seconds else plan.stack.harness.late_crashes()
    if plan.options.keep_output:
        made = replace(made, output=printed_since(printed))
    reply = {
        "attempt": stored(made),
        "processor_seconds": time.process_time() - used,
        "crashes": _stored_crashes(host, crashes),
        "was_debugged": DEBUGGER.was_used,
    }
    if identity.name is not None and opened.identity != identity:
        opened.identity = replace(identity)
        reply |= {"tested": facts.what_was_tested(plan), "implements": identity.implements}
    return reply


def late_crashes(host: Host) -> list[dict[str, str]]:
    return _stored_crashes(host, host.memory[_Open].plan.stack.harness.late_crashes())


def close_backend(host: Host) -> None:
    host.memory.pop(_Open).backend.close()


def _watch(stack: Stack, scenario: Scenario, seconds: float) -> list[LateCrash]:
    """Waits for a late crash, with a new provider running as it would be in the next scenario."""
    deadline, crashes = time.monotonic() + seconds, []
    try:
        with Evaluator(stack) as evaluator:
            evaluator.register()
            while not (crashes := stack.harness.late_crashes()) and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)
                if stack.harness.has("status"):
                    stack.harness.status()
    except ProviderFault as fault:
        crashes.append(LateCrash(scenario.id, str(fault)))
    return crashes + stack.harness.late_crashes()


def _stored_crashes(host: Host, crashes: list[LateCrash]) -> list[dict[str, str]]:
    return [{"scenario": crash.scenario, "message": host.redactor.text(crash.message)} for crash in crashes]


def _can_be_copied(adoption: Adoption) -> bool:
    """Whether several workers may each run a copy. An adopter's backend or subclass may have shared state."""
    return type(adoption.backend) in (Embedded, Flagd, HttpStub) if adoption.parallel is None else adoption.parallel


def _waits_in(scenario: Scenario) -> int:
    """Estimates how many times the scenario waits, from its capabilities."""
    needs = [DECLARABLE[tag].need for tag in scenario.tags if tag in DECLARABLE]
    return sum(need not in (None, Need.FLAGS, Need.FIELDS) for need in needs) + len(
        _WAITING.intersection(scenario.tags)
    )


def _plan(host: Host, variable: str, options: dict[str, Any]) -> RunPlan:
    if ("plan", variable) not in host.memory:
        asked, adoption = RunOptions(**options), host.adoptions[variable]
        if (Declaration, variable) not in host.memory:
            host.memory[Declaration, variable] = declaration_of(adoption)
        given = host.memory[Declaration, variable]
        adoption = with_its_file(adoption, given)
        stack = Stack(host, adoption)
        if asked.discover:
            lacks = stack.harness.runtime().lacks
            stack.adoption = trying_everything(adoption, given, load_suite(asked.suite), lacks, stack.inexpressible)
        refuse_short_timeouts(stack)
        if asked.pdb and not stack.harness.can_debug:
            raise SetupError(f"{adoption.name}: --pdb is for providers in Python.", "A failure shows its frames.")
        host.memory["plan", variable] = make_plan(host, stack, asked)
    planned: RunPlan = host.memory["plan", variable]
    return planned
