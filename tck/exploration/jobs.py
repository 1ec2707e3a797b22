"""The worker's jobs for `tck explore`. They run Gherkin as `tck run` would, and return the attempts."""

from __future__ import annotations

import contextlib
import itertools
from dataclasses import dataclass, replace
from typing import Any

from tck.backends import HttpStub, InProcess
from tck.conformance.behave_runner import run_scenario
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.conformance.setup_checks import check_removal
from tck.conformance.waits import Waits
from tck.core.capabilities import DECLARABLE, Need
from tck.core.diagnosis import request_for
from tck.core.errors import FlagsRefused
from tck.core.failure import Failure
from tck.core.flags import CHANGING_FLAG, FlagSet
from tck.core.observations import Context, Evaluation
from tck.core.symptoms import Symptom
from tck.exploration.profile import BackendKind
from tck.exploration.steering import Check, lasting_traits, traits_of_request, traits_of_step
from tck.reference.provider import Store
from tck.report.attempt import Attempt
from tck.report.protocol import Status
from tck.report.storing import redacted
from tck.suite.compiling import parse_feature
from tck.suite.declaration import DeclaredCapabilities
from tck.suite.scenarios import EXTENSIONS, Scenario
from tck.suite.traits import CHANGE, DELETION, STALLED_BACKEND, Trait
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
    """Opens the backend for the later jobs. Returns what a `Profile` is made from."""
    adoption = host.adoptions[variable]
    stack = Stack(host, adoption)
    plan = replace(make_plan(host, stack, RunOptions(partial=True)), is_search=True)
    with contextlib.ExitStack() as opened:
        opened.enter_context(stack.opened())
        plan = plan.with_backend_checked()
        declaration = plan.declaration()
        host.memory[_Opened] = _Opened(plan, declaration, opened.pop_all())
    control, base = stack.control, stack.base_context
    profile = {
        "backend": _kind_of_backend(stack, declaration),
        "language": stack.harness.runtime().language,
        "driver_lacks": sorted(stack.harness.runtime().lacks),
        "can_change": Need.CHANGE in control.abilities and not plan.change_problem,
        "is_in_process": not control.is_networked and callable(adoption.provider),
        "is_client_side": stack.harness.runtime().is_client_side,
        "base": sorted(base.flat()) if base else [],
    }
    facts = {"name": adoption.name, "declared": sorted(declaration.declared), "scale": stack.scale}
    return facts | {"profile": profile, "missing_flags": list(control.backend.missing_flags)}


def close_backend(host: Host) -> list[str]:
    """Returns the messages of any crashes since the last scenario."""
    opened: _Opened = host.memory.pop(_Opened)
    with opened.backend:
        return [host.redactor.text(crash.message) for crash in opened.plan.stack.harness.late_crashes()]


def _kind_of_backend(stack: Stack, declaration: DeclaredCapabilities) -> BackendKind:
    backend, needs = stack.control.backend, {DECLARABLE[tag].need for tag in declaration.declared if tag in DECLARABLE}
    if Need.FLAGS not in needs:
        return "canonical"
    if isinstance(backend, InProcess) and isinstance(getattr(backend._tck_functions["seed"], "__self__", None), Store):
        return "model"
    return "flagd" if stack.control.testbed and not isinstance(backend, HttpStub) else "vendor"


def run_gherkin(host: Host, text: str, timeout: float | None) -> dict[str, Any]:
    """Runs the text's one scenario. `timeout` caps each wait, in seconds."""
    file, waits = parse_feature(text, f"{EXTENSIONS}/explored.feature"), Waits(timeout)
    opened: _Opened = host.memory[_Opened]
    try:
        attempt, traits = _run(host, replace(opened.plan, files=(file,), waits=waits), file.scenarios[0])
    except FlagsRefused as refusal:
        if _kind_of_backend(opened.plan.stack, opened.declaration) == "model":
            raise
        return {"refusal": {name: text and host.redactor.text(text) for name, text in vars(refusal).items()}}
    if attempt.steps[0].status is not Status.PASSED and not (attempt.failures or attempt.lacks_a_witness):
        raise AssertionError(f"A generated scenario was not admitted: {attempt.steps[0].message}")
    return {"attempt": attempt.to_json(), "traits": traits, "longest_wait": waits.longest}


def run_deviations(host: Host, timeout: float) -> dict[str, Any]:
    """Runs the scenarios that deviations name. Returns their failures, and the traits of missing flags."""
    plan, deviations = replace(host.memory[_Opened].plan, waits=Waits(timeout)), []
    for deviation in plan.stack.adoption.known_deviations:
        # No generated scenario stalls the backend, and such scenarios are slow.
        named = [s for s in plan.scenarios if deviation in plan.deviations_naming(s)]
        named = [s for s in named if not any(STALLED_BACKEND in traits_of_step(step.text) for step in s.steps)]
        failures = []
        for scenario in named:
            attempt, traits = _run(host, plan, scenario)
            if attempt.failures:
                covers = [vars(cover) for cover in plan.covers(scenario)]
                failures.append({"id": scenario.id, "attempt": attempt.to_json(), "traits": traits, "covers": covers})
        unshown = {"harm": deviation.harm, "symptoms": deviation.symptoms, "capability": deviation.capability}
        summary = host.redactor.text(deviation.summary)
        deviations.append({"summary": summary, "failures": failures, "unshown": named and not failures and unshown})
    flags, unserved = plan.suite.flags.with_flags(plan.suite.extra_flags.values()), []
    for key, why in plan.stack.control.backend.missing_flags.items():
        if (flag := flags.get(key)) and key != CHANGING_FLAG:
            attributes = {rule.attribute: rule.value for rule in flag.rules[:1]}
            context = Context(str(attributes.pop("targetingKey", "user-1")), attributes)
            unserved.append([sorted(traits_of_request(request_for(flag, context), flags)), why])
    return {"deviations": deviations, "unserved": unserved}


def check_flag_removal(host: Host) -> None:
    """Raises SetupError if the adopter's backend keeps a flag that was deleted."""
    check_removal(host.memory[_Opened].plan.stack)


def _run(host: Host, plan: RunPlan, scenario: Scenario) -> tuple[Attempt, list[Trait]]:
    """Returns the redacted attempt, and the traits of its failure."""
    keys: list[set[str]] = []  # The backend's flags after the gate and after each step.
    attempt = run_scenario(
        plan, host.memory[_Opened].declaration, scenario, lambda _: keys.append(set(plan.stack.control.flags))
    )
    for crash in plan.stack.harness.late_crashes():
        attempt = attempt.with_failure(Failure.of(Symptom.LATE_CRASH), crash.message)
    traits = _traits_of_failure(attempt, scenario, keys, plan.stack.control.flags) if attempt.failures else set()
    return redacted(attempt.without_observations(), host.redactor, frozenset()), sorted(traits)


def _traits_of_failure(attempt: Attempt, scenario: Scenario, keys: list[set[str]], flags: FlagSet) -> set[Trait]:
    steps = scenario.steps[: attempt.failed_step]
    traits: set[Trait] = set()
    for step, (before, after) in zip(steps, itertools.pairwise(keys), strict=False):
        added = traits_of_step(step.text, traits)
        traits |= added | ({DELETION} if CHANGE in added and before - after else set())
    failure = attempt.failures[0]
    if failure.request:
        traits |= traits_of_request(failure.request, flags)
        seen = (seen for record in attempt.steps for seen in record.observations if isinstance(seen, Evaluation))
        traits.update(*(lasting_traits(answer.request) for answer in seen))
    return traits | ({check.trait} if (check := Check.that_finds(failure)) else set())
