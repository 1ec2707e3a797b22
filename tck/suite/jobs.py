"""The worker's jobs for `tck suite mutate`: run a suite on a correct provider, a defective or a published one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tck.backends import Embedded, HttpStub
from tck.conformance.behave_runner import run_scenario
from tck.conformance.options import RunOptions
from tck.conformance.plan import RunPlan, make_plan
from tck.core.adoption import Adoption, Timeouts, with_changes
from tck.core.capabilities import DELIVERY, OPT_IN, Capability
from tck.core.errors import SetupError
from tck.core.failure import Failure
from tck.core.redaction import REDACTOR
from tck.core.symptoms import Symptom
from tck.core.targets import import_source
from tck.reference import freedoms
from tck.reference.client import ClientProvider, client_factory
from tck.reference.defects import Defect, defects_in, our_defects
from tck.reference.networked import NetworkedProvider
from tck.reference.provider import ReferenceProvider, Store, TypedProvider
from tck.reference.streaming import StreamingProvider, flag_service
from tck.report.attempt import Attempt
from tck.report.protocol import Status
from tck.report.storing import redacted
from tck.suite.loading import load_suite
from tck.suite.scenarios import Scenario
from tck.worker.host import Host
from tck.worker.stack import Stack

# In memory every effect is immediate, so a wait only delays a failure.
_IN_MEMORY = Timeouts(event=0.01, ready=2, call=2, quiet=0.001)
# The server is on this machine. These allow for a busy one, and still end a defect's hang soon.
_NETWORKED = Timeouts(event=2, ready=4, call=4)


REFERENCES: dict[str, type[TypedProvider]] = {
    "reference": ReferenceProvider,
    "reference-networked": NetworkedProvider,
    "reference-client-side": ClientProvider,
    "reference-streaming": StreamingProvider,
}


def list_defects(host: Host, files: Sequence[str], with_ours: bool) -> dict[str, str]:
    """Returns each defect's summary, by its name."""
    return {defect.name: defect.summary for defect in _defects(host, files, with_ours).values()}


def try_reference(host: Host, name: str, **scope: Any) -> list[dict[str, Any]]:
    provider = REFERENCES[name]

    def is_chosen(scenario: Scenario) -> bool:
        if provider is ClientProvider:
            return Capability.CLIENT_SIDE in scenario.tags
        if provider is StreamingProvider:
            return Capability.STREAMING in scenario.tags
        return provider is ReferenceProvider or _needs_a_network(scenario)

    return _run_suite(host, provider, is_chosen, **scope)


def list_freedoms(host: Host) -> list[str]:
    return [freedom.name for freedom in defects_in(freedoms)]


def try_freedom(host: Host, name: str, **scope: Any) -> list[dict[str, Any]]:
    freedom = next(freedom for freedom in defects_in(freedoms) if freedom.name == name)
    passed_up = set(getattr(freedom.provider, "passes_up", ()))
    return _run_suite(
        host, freedom.provider, lambda s: freedom.is_for(s) and passed_up.isdisjoint(s.requirements), **scope
    )


def list_adoptions(host: Host) -> dict[str, str]:
    return {variable: adoption.name for variable, adoption in host.adoptions.items()}


def try_published(
    host: Host, variable: str, ids: Sequence[str], suite: str, steps: list[str], extensions: str | None
) -> list[dict[str, Any]]:
    """Runs those of these scenarios that the adoption declares and has no deviation for."""
    adoption = with_changes(host.adoptions[variable], extensions=extensions and Path(extensions).resolve())
    plan = make_plan(host, Stack(host, adoption), RunOptions(suite, steps))
    return _attempts(plan, [s for s in plan.scenarios if s.id in ids and not plan.deviations_naming(s)])


def try_defect(host: Host, name: str, files: Sequence[str], with_ours: bool, **scope: Any) -> list[dict[str, Any]]:
    defect = _defects(host, files, with_ours)[name]

    def is_chosen(scenario: Scenario) -> bool:
        return defect.is_for(scenario) and (
            _needs_a_network(scenario) or not issubclass(defect.provider, NetworkedProvider)
        )

    return _run_suite(host, defect.provider, is_chosen, **scope)


def _needs_a_network(scenario: Scenario) -> bool:
    """Whether only a networked provider can run it. The in-memory providers run the rest, which is quicker."""
    return not {*DELIVERY, Capability.BACKEND_FAULTS, Capability.CLIENT_SIDE}.isdisjoint(scenario.tags)


def opted_into(provider: type[TypedProvider]) -> set[str]:
    opted = OPT_IN.keys() - (set() if issubclass(provider, NetworkedProvider) else {*DELIVERY, Capability.RETRIES})
    return opted - (set() if issubclass(provider, StreamingProvider) else {Capability.STREAMING})


def adoption_of(provider: type[TypedProvider], **arguments: Any) -> Adoption:
    """Returns an adoption of a reference provider, or a subclass of one, on the backend that it needs."""
    arguments.setdefault("context", getattr(provider, "base_context", None))
    if issubclass(provider, ClientProvider):
        return Adoption("trial", Embedded(), client_factory(provider, 1), timeouts=_NETWORKED, **arguments)
    if issubclass(provider, NetworkedProvider):
        backend = Embedded(listed_reasons=getattr(provider, "needs_listed_reasons", False))
        return Adoption("trial", backend, lambda e: provider(e.url("ofrep"), 1), timeouts=_NETWORKED, **arguments)
    if issubclass(provider, StreamingProvider):
        return Adoption("trial", HttpStub(flag_service), lambda e: provider(e, 1), timeouts=_NETWORKED, **arguments)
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
    ids: Sequence[str] | None = None,
    with_observations: bool = False,
) -> list[dict[str, Any]]:
    capabilities = load_suite(suite).every_capability | opted_into(provider)
    adoption = adoption_of(provider, capabilities=capabilities, extensions=extensions and Path(extensions).resolve())
    plan = make_plan(host, Stack(host, adoption), RunOptions(suite, steps))
    return _attempts(
        plan, [s for s in plan.scenarios if is_chosen(s) and (ids is None or s.id in ids)], with_observations
    )


def _attempts(plan: RunPlan, chosen: Sequence[Scenario], with_observations: bool = False) -> list[dict[str, Any]]:
    """Runs the scenarios once. For each that was not skipped, it returns its attempt if that failed."""
    if not chosen:
        return []
    with plan.stack.opened():
        declaration = plan.declaration()
        attempts = {scenario.id: run_scenario(plan, declaration, scenario) for scenario in chosen}
        for crash in plan.stack.harness.late_crashes():
            if crash.scenario in attempts:  # Otherwise it is an earlier provider's, in the same worker.
                failure = Failure.of(Symptom.LATE_CRASH)
                attempts[crash.scenario] = attempts[crash.scenario].with_failure(failure, crash.message)
    return [
        {
            "id": scenario.id,
            "failed": attempt.failures
            and redacted(
                attempt if with_observations else attempt.without_observations(), REDACTOR, frozenset()
            ).to_json(),
            "asserted": _failed_an_assertion(plan, scenario, attempt),
            "is_slow": attempt.timed_out or plan.stack.control.is_networked or any(f.wait for f in attempt.failures),
        }
        for scenario, attempt in zip(chosen, attempts.values(), strict=True)
        if attempt.steps[0].status is Status.PASSED
    ]


def _failed_an_assertion(plan: RunPlan, scenario: Scenario, attempt: Attempt) -> bool:
    if attempt.failed_step is None or attempt.failed_step > len(scenario.steps):
        return False
    return plan.definitions_of(scenario)[attempt.failed_step - 1].asserts
