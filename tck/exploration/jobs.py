"""What a worker does for `tck explore`: it runs Gherkin as `tck run` would, and says how a scenario failed."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tck.backends import HttpStub, InProcess
from tck.conformance.behave_runner import execute
from tck.conformance.options import RunOptions
from tck.conformance.patience import Patience
from tck.conformance.plan import RunPlan, make_plan
from tck.conformance.promises import check_removal
from tck.core.adoption import with_changes
from tck.core.capabilities import DECLARABLE, Need
from tck.core.diagnosis import request_for
from tck.core.flags import CHANGING_FLAG
from tck.core.harm import Harm
from tck.core.observations import Context, Evaluation
from tck.exploration.steering import DELETION, lasting_traits, trait_of_assertion, traits_of_request, traits_of_step
from tck.exploration.terms import BackendKind
from tck.reference.provider import Store
from tck.report.protocol import Status, StepRecord
from tck.suite.compiling import parse_feature
from tck.suite.declaration import Declaration
from tck.suite.scenarios import EXTENSIONS, Scenario
from tck.worker.debugger import now
from tck.worker.host import Host
from tck.worker.stack import Stack

# A wait is cut short at this many times the longest that has ever come to a good end.
_MARGIN = 4


class _Haste(Patience):
    """A wait in vain is the dearest thing in a search. What fails so is only a suspect, until it has had full time."""

    def __init__(self, longest: float) -> None:
        self.longest, self.has_run_out = longest, False
        self.at_least: float | None = None
        self._began = 0.0

    def seconds(self, what: str, limit: float) -> float:
        self._began = now()
        return limit if self.at_least is None else min(limit, max(self.at_least, _MARGIN * self.longest))

    def note(self, what: str, *, came: bool) -> None:
        self.has_run_out |= not came
        self.longest = max(self.longest, now() - self._began if came else 0)


@dataclass
class _Opened:
    plan: RunPlan
    declaration: Declaration
    backend: contextlib.ExitStack


class _Recorder:
    def start_case(self, pickle_id: str, gate: StepRecord) -> None:
        self.gate = gate

    def finish_case(self, steps: Sequence[StepRecord], release: StepRecord, facts: Any) -> None:
        self.records, self.facts = [*steps, release], facts


def list_adoptions(host: Host) -> list[str]:
    return list(host.adoptions)


def open_backend(host: Host, variable: str, call_seconds: float | None) -> dict[str, Any]:
    """It stays open for the later jobs. Returns what `Terms` are made from."""
    adoption = host.adoptions[variable]
    if call_seconds:
        timeouts = replace(adoption.timeouts, call=min(adoption.timeouts.call, call_seconds))
        adoption = with_changes(adoption, timeouts=timeouts)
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


def _kind_of_backend(stack: Stack, declaration: Declaration) -> BackendKind:
    backend, needs = stack.control.backend, {DECLARABLE[tag].need for tag in declaration.declared if tag in DECLARABLE}
    if Need.FLAGS not in needs:
        return "canonical"
    if isinstance(backend, InProcess) and isinstance(getattr(backend._tck_functions["seed"], "__self__", None), Store):
        return "model"
    return "flagd" if stack.control.testbed and not isinstance(backend, HttpStub) else "vendor"


def run_gherkin(host: Host, text: str, at_least: float | None, longest: float) -> dict[str, Any]:
    """The failure of the text's one scenario, if any. With `at_least` seconds, waits are cut short."""
    file = parse_feature(text, f"{EXTENSIONS}/explored.feature")
    haste = _Haste(longest)
    haste.at_least = at_least
    failure = _run(host, replace(host.memory[_Opened].plan, files=(file,)), file.scenarios[0], haste)
    return {"failure": failure, "longest": haste.longest}


def run_deviations(host: Host, at_least: float) -> dict[str, Any]:
    """How the scenarios fail that deviations name, and the traits of the flags that the backend cannot serve."""
    opened: _Opened = host.memory[_Opened]
    plan, deviations = opened.plan, []
    for deviation in plan.stack.adoption.known_deviations:
        failures = []
        for scenario in plan.scenarios:
            # No generated scenario has a backend that stalls, and waiting for one is slow.
            is_slow = any("nothing at all" in step.text for step in scenario.steps)
            if deviation in plan.deviations_naming(scenario) and not is_slow:
                haste = _Haste(0)
                haste.at_least = at_least
                failures.append(_run(host, plan, scenario, haste))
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


def _run(host: Host, plan: RunPlan, scenario: Scenario, haste: _Haste) -> dict[str, Any] | None:
    recorder = _Recorder()
    execute(host, replace(plan, scenarios=[scenario], patience=haste), host.memory[_Opened].declaration, recorder)
    records = recorder.records
    position = next((number for number, record in enumerate(records) if record.status > Status.SKIPPED), None)
    if position is None:
        if scenario.is_extension and recorder.gate.status is not Status.PASSED and not plan.deviations_naming(scenario):
            raise AssertionError(f"A generated scenario was not admitted: {recorder.gate.message}")
        return None
    message, steps = records[position].message or "", scenario.steps[: position + 1]
    traits: set[str] = set()
    for step in steps:
        traits |= traits_of_step(step.text, traits)
        if step.text == "these flags are changed together" and any(not any(row[1:]) for row in (step.table or ())[1:]):
            traits.add(DELETION)
    answers = [
        seen for record in records[: position + 1] for seen in record.observations if isinstance(seen, Evaluation)
    ]
    first_line = message.partition("\n")[0]
    wrong = next((answer for answer in reversed(answers) if first_line.endswith(f" {answer.request}")), None)
    if wrong:
        traits |= traits_of_request(wrong.request, plan.stack.control.flags) | lasting_traits(
            a.request for a in answers
        )
    elif position < len(scenario.steps):
        traits.add(trait_of_assertion(steps[-1].text))
    return {
        "message": host.redactor.text(message),
        "harm": recorder.facts.get("harm", Harm.UNKNOWN),
        "symptoms": [host.redactor.text(symptom) for symptom in recorder.facts.get("symptoms", ())],
        "traits": sorted(traits),
        "ran_out": haste.has_run_out or "did not return within" in first_line,
        "step": position if position < len(scenario.steps) else None,
        "request": wrong and str(wrong.request),
    }
