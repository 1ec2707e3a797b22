"""The worker's jobs for `tck suite mutate`: run a suite on a correct provider, a defective or a published one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tck.backends import Embedded
from tck.conformance.behave_runner import execute
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.core.adoption import Adoption, Timeouts, with_changes
from tck.core.capabilities import DELIVERY, OPT_IN, Capability
from tck.core.errors import SetupError
from tck.core.redaction import REDACTOR
from tck.core.targets import import_source
from tck.reference import freedoms
from tck.reference.client import ClientProvider, client_factory
from tck.reference.defects import Defect, defects_in, our_defects
from tck.reference.networked import NetworkedProvider
from tck.reference.provider import ReferenceProvider, Store, TypedProvider
from tck.report.protocol import Status, StepRecord
from tck.suite.definitions import BEHAVE_STEP_TYPES
from tck.suite.loading import load_suite
from tck.suite.scenarios import Scenario
from tck.worker.host import Host
from tck.worker.stack import Stack

# In memory every effect is immediate, so a wait only delays a failure.
_IN_MEMORY = Timeouts(event=0.01, ready=2, call=2, quiet=0.001)
_NETWORKED = Timeouts(event=2, ready=4, call=4)


def list_defects(host: Host, files: Sequence[str], with_ours: bool) -> list[dict[str, Any]]:
    return [{"name": defect.name, "summary": defect.summary} for defect in _defects(host, files, with_ours).values()]


def try_correct(host: Host, networked: bool, **suite: Any) -> list[dict[str, Any]]:
    if networked:
        return _run_suite(host, NetworkedProvider, _needs_a_network, **suite)
    return _run_suite(host, ReferenceProvider, lambda _: True, **suite)


def try_client_side(host: Host, **suite: Any) -> list[dict[str, Any]]:
    return _run_suite(host, ClientProvider, lambda scenario: Capability.CLIENT_SIDE in scenario.tags, **suite)


def list_freedoms(host: Host) -> list[str]:
    return [freedom.name for freedom in defects_in(freedoms)]


def try_freedom(host: Host, name: str, ids: Sequence[str], **suite: Any) -> list[dict[str, Any]]:
    provider = next(freedom.provider for freedom in defects_in(freedoms) if freedom.name == name)
    return _run_suite(host, provider, lambda scenario: scenario.id in ids, **suite)


def try_published(
    host: Host, ids: Sequence[str], suite: str, steps: list[str], extensions: str | None
) -> dict[str, list[dict[str, Any]]]:
    """For each adoption of the target, those of these scenarios that it declares and has no deviation for."""
    found = {}
    for adoption in host.adoptions.values():
        tried = with_changes(adoption, extensions=extensions and Path(extensions).resolve())
        plan = make_plan(host, Stack(host, tried), RunOptions(suite, steps))
        known = {id for deviation in adoption.known_deviations for id in plan.deviation_facts(deviation)["ids"]}
        found[adoption.name] = _trials(host, plan, [s for s in plan.scenarios if s.id in ids and s.id not in known])
    return found


def try_defect(host: Host, name: str, files: Sequence[str], with_ours: bool, **suite: Any) -> list[dict[str, Any]]:
    defect = _defects(host, files, with_ours)[name]

    def is_chosen(scenario: Scenario) -> bool:
        is_named = not defect.only or any(map(scenario.is_named_by, defect.only))
        return is_named and (_needs_a_network(scenario) or not issubclass(defect.provider, NetworkedProvider))

    return _run_suite(host, defect.provider, is_chosen, **suite)


def _needs_a_network(scenario: Scenario) -> bool:
    """The in-memory providers answer for all the others."""
    return not {*DELIVERY, Capability.BACKEND_FAULTS, Capability.CLIENT_SIDE}.isdisjoint(scenario.tags)


def opted_into(provider: type[TypedProvider]) -> set[str]:
    return OPT_IN.keys() - (set() if issubclass(provider, NetworkedProvider) else DELIVERY)


def adoption_of(provider: type[TypedProvider], **arguments: Any) -> Adoption:
    """A reference provider, or a subclass of one, on the backend that it needs."""
    arguments.setdefault("context", getattr(provider, "base_context", None))
    if issubclass(provider, ClientProvider):
        return Adoption("trial", Embedded(), client_factory(provider, 1), timeouts=_NETWORKED, **arguments)
    if issubclass(provider, NetworkedProvider):
        return Adoption("trial", Embedded(), lambda e: provider(e.url("ofrep"), 1), timeouts=_NETWORKED, **arguments)
    if not issubclass(provider, ReferenceProvider):
        raise SetupError(f"{provider.__name__} is not a subclass of tck.reference.ReferenceProvider.")
    store = Store()
    return Adoption("trial", store.backend(), lambda _: provider(store), timeouts=_IN_MEMORY, **arguments)


def _defects(host: Host, files: Sequence[str], with_ours: bool) -> dict[str, Defect]:
    if Defect not in host.memory:
        found = {defect.name: defect for defect in our_defects()} if with_ours else {}
        for file in files:
            if not (theirs := defects_in(import_source(file))):
                raise SetupError(
                    f"{file} has no defect.", "Define a subclass of tck.reference.ReferenceProvider in it."
                )
            found |= {f"{Path(file).stem}:{defect.name}": defect for defect in theirs}
        host.memory[Defect] = {name: replace(defect, name=name) for name, defect in found.items()}
    defects: dict[str, Defect] = host.memory[Defect]
    return defects


def _run_suite(
    host: Host,
    provider: type[TypedProvider],
    is_chosen: Callable[[Scenario], bool],
    suite: str,
    steps: list[str],
    extensions: str | None,
) -> list[dict[str, Any]]:
    capabilities = load_suite(suite).every_capability | opted_into(provider)
    adoption = adoption_of(provider, capabilities=capabilities, extensions=extensions and Path(extensions).resolve())
    plan = make_plan(host, Stack(host, adoption), RunOptions(suite, steps))
    return _trials(host, plan, list(filter(is_chosen, plan.scenarios)))


def _trials(host: Host, plan: RunPlan, chosen: list[Scenario]) -> list[dict[str, Any]]:
    if not chosen:
        return []
    plan = replace(plan, scenarios=chosen)
    recorder = _FirstFailures(plan)
    with plan.stack.opened():
        execute(host, plan, plan.declaration(), recorder)
    return recorder.results


class _FirstFailures:
    """For each scenario that ran: its first failure's message, and whether a step that asserts raised it."""

    def __init__(self, plan: RunPlan) -> None:
        self.results: list[dict[str, Any]] = []
        self._definitions = plan.definitions
        self._pickles = {
            p["id"]: (s, p) for file in plan.files for s, p in zip(file.scenarios, file.pickles, strict=True)
        }

    def start_case(self, pickle_id: str, gate: StepRecord) -> None:
        self._pickle_id, self._gate = pickle_id, gate

    def finish_case(self, steps: Sequence[StepRecord], release: StepRecord, facts: Any) -> None:
        if self._gate.status is not Status.PASSED:
            return
        scenario, pickle = self._pickles[self._pickle_id]
        records = zip([*pickle["steps"], None], [*steps, release], strict=True)
        step, failed = next((pair for pair in records if pair[1].status > Status.SKIPPED), (None, None))
        failure = failed and (failed.message or failed.status.name)
        trial = {"id": scenario.id, "failure": failure and REDACTOR.text(failure), "asserted": self._asserts(step)}
        self.results.append(trial | {"harm": facts.get("harm")})

    def _asserts(self, step: Any) -> bool:
        if step is None:
            return False
        [binding] = self._definitions.bindings(step["text"], BEHAVE_STEP_TYPES[step["type"]])
        return binding.definition.asserts
