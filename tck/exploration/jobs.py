"""What a worker does for `tck explore`: it runs Gherkin as `tck run` would, and says how a scenario failed."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from tck.backends import HttpStub, InProcess
from tck.conformance.behave_runner import run_scenario
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.conformance.promises import check_removal
from tck.conformance.waits import Waits
from tck.core.capabilities import DECLARABLE, Need
from tck.core.diagnosis import request_for
from tck.core.failure import Failure
from tck.core.flags import CHANGING_FLAG
from tck.core.observations import Context, Evaluation
from tck.core.symptoms import Symptom
from tck.exploration.steering import DELETION, lasting_traits, trait_of_assertion, traits_of_request, traits_of_step
from tck.exploration.terms import BackendKind
from tck.reference.provider import Store
from tck.report.protocol import Status
from tck.report.storing import redacted
from tck.suite.compiling import parse_feature
from tck.suite.declaration import DeclaredCapabilities
from tck.suite.scenarios import EXTENSIONS, Scenario
from tck.worker.host import Host
from tck.worker.stack import Stack


@dataclass
class _Opened:
    plan: RunPlan
    declaration: DeclaredCapabilities
    backend: contextlib.ExitStack


def list_adoptions(host: Host) -> list[str]:
    return list(host.adoptions)


def open_backend(host: Host, variable: str) -> dict[str, Any]:
    """It stays open for the later jobs. Returns what `Terms` are made from."""
    adoption = host.adoptions[variable]
    stack = Stack(host, adoption)
    plan = make_plan(host, stack, RunOptions(partial=True))
    with contextlib.ExitStack() as opened:
        opened.enter_context(stack.opened())
        plan = plan.with_backend_checked()
        declaration = plan.declaration()
        host.memory[_Opened] = _Opened(plan, declaration, opened.pop_all())
    control, base = stack.control, stack.base_context
    return {
        "name": adoption.name,
        "declared": sorted(declaration.declared),
        "backend": _kind_of_backend(stack, declaration),
        "language": stack.harness.runtime().language,
        "can_change": Need.CHANGE in control.abilities and not plan.broken_promise,
        "is_quick": not control.is_networked and callable(adoption.provider),
        "base": sorted(base.flat()) if base else [],
        "missing_flags": dict(control.backend.missing_flags),
        "scale": stack.scale,
    }


def close_backend(host: Host) -> None:
    host.memory.pop(_Opened).backend.close()


def _kind_of_backend(stack: Stack, declaration: DeclaredCapabilities) -> BackendKind:
    backend, needs = stack.control.backend, {DECLARABLE[tag].need for tag in declaration.declared if tag in DECLARABLE}
    if Need.FLAGS not in needs:
        return "canonical"
    if isinstance(backend, InProcess) and isinstance(getattr(backend._tck_functions["seed"], "__self__", None), Store):
        return "model"
    return "flagd" if stack.control.testbed and not isinstance(backend, HttpStub) else "vendor"


def run_gherkin(host: Host, text: str, short: float | None) -> dict[str, Any]:
    """Runs the text's one scenario. With `short`, no wait takes more seconds than that."""
    file, waits = parse_feature(text, f"{EXTENSIONS}/explored.feature"), _waits(short)
    sighting = _run(host, replace(host.memory[_Opened].plan, files=(file,), waits=waits), file.scenarios[0])
    return {"sighting": sighting, "longest": waits.longest}


def _waits(short: float | None) -> Waits:
    waits = Waits(short)
    waits.expects_timeouts = True
    return waits


def run_deviations(host: Host, short: float) -> dict[str, Any]:
    """How the scenarios fail that deviations name, and the traits of the flags that the backend cannot serve."""
    opened: _Opened = host.memory[_Opened]
    plan, deviations = opened.plan, []
    for deviation in plan.stack.adoption.known_deviations:
        failures = []
        for scenario in plan.scenarios:
            # No generated scenario has a backend that stalls, and waiting for one is slow.
            is_slow = any("nothing at all" in step.text for step in scenario.steps)
            if deviation in plan.deviations_naming(scenario) and not is_slow:
                failures.append(_run(host, replace(plan, waits=_waits(short)), scenario))
        summary = host.redactor.text(deviation.summary)
        is_unseen = bool(failures) and not any(failures)
        deviations.append(
            {
                "summary": summary,
                "failures": list(filter(None, failures)),
                "withholds": deviation.capability if is_unseen else None,
            }
        )
    flags, unserved = plan.suite.flags.with_flags(plan.suite.extra_flags.values()), []
    for key, why in plan.stack.control.backend.missing_flags.items():
        if (flag := flags.get(key)) and key != CHANGING_FLAG:
            attributes = {rule.attribute: rule.value for rule in flag.rules[:1]}
            context = Context(str(attributes.pop("targetingKey", "user-1")), attributes)
            unserved.append([sorted(traits_of_request(request_for(flag, context), flags)), why])
    return {"deviations": deviations, "unserved": unserved}


def check_that_flags_go(host: Host) -> None:
    check_removal(host.memory[_Opened].plan.stack)


def _run(host: Host, plan: RunPlan, scenario: Scenario) -> dict[str, Any] | None:
    """Returns the attempt and the traits of its failure, or None if it passed."""
    attempt = run_scenario(plan, host.memory[_Opened].declaration, scenario)
    for crash in plan.stack.harness.late_crashes():
        attempt = attempt.with_failure(Failure.of(Symptom.LATE_CRASH), crash.message)
    if not attempt.failures or attempt.failed_step is None:
        gate = attempt.steps[0]
        if scenario.is_extension and gate.status is not Status.PASSED and not plan.deviations_naming(scenario):
            raise AssertionError(f"A generated scenario was not admitted: {gate.message}")
        return None
    steps = scenario.steps[: attempt.failed_step]
    traits: set[str] = set()
    for step in steps:
        traits |= traits_of_step(step.text, traits)
        if step.text == "these flags are changed together" and any(not any(row[1:]) for row in (step.table or ())[1:]):
            traits.add(DELETION)
    if request := attempt.failures[0].request:
        seen = (seen for record in attempt.steps for seen in record.observations)
        traits |= traits_of_request(request, plan.stack.control.flags)
        traits |= lasting_traits(answer.request for answer in seen if isinstance(answer, Evaluation))
    elif attempt.failed_step <= len(scenario.steps):
        traits.add(trait_of_assertion(steps[-1].text))
    stored = redacted(attempt.without_observations(), host.redactor, frozenset())
    return {"attempt": stored.to_json(), "traits": sorted(traits)}
