"""Decides, in a worker, which capabilities `--discover` tries and which scenarios are their probes."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from tck.backends import Embedded, HttpStub
from tck.conformance.discovery_rules import RULES, UNDISCOVERABLE, Lacks, probes_of, simplest, with_dependants
from tck.conformance.plan import RunPlan
from tck.core.adoption import Adoption, with_changes
from tck.core.capabilities import DECLARABLE, DELIVERY, OPT_IN
from tck.core.declaration import Declaration
from tck.core.flags import FlagSet
from tck.suite.declaration import DeclaredCapabilities
from tck.suite.loading import Suite
from tck.suite.needs import features_needed
from tck.suite.scenarios import capabilities_of

_STANDARD_PORTS = frozenset({"ofrep", "flagd-rpc", "flagd-sync"})


def trying_everything(
    adoption: Adoption, given: Declaration, suite: Suite, driver_lacks: Collection[str], inexpressible: Collection[str]
) -> Adoption:
    """Returns the adoption with every capability that its author has not withheld. Its deviations stay in force.

    If the driver cannot show whether the provider has a capability, it is tried only if the author declares it.
    """
    # Only the adoption can know that it translates a date rule, or that its own backend takes JSONLogic.
    opted = OPT_IN.keys() & given.capabilities
    opted |= {*DELIVERY, "@streaming", "@retries"} if isinstance(adoption.backend, (Embedded, HttpStub)) else set()
    opted |= {"@json-logic"} if isinstance(adoption.backend, Embedded) else set()
    opted = {tag for tag in opted if DECLARABLE[tag].requires not in {*given.withheld, *inexpressible}}
    # These are named so that a misspelt one is refused, and not dropped from the file.
    unknown = set(given.capabilities) - DECLARABLE.keys() if adoption.declaration else set()
    hidden = {tag: UNDISCOVERABLE for tag in DECLARABLE if _is_hidden(tag, suite, driver_lacks)}
    reasons = with_dependants(
        {tag: why for tag, why in hidden.items() if not (adoption.declaration and tag in given.capabilities)}
    )
    everything = (suite.every_capability | opted | unknown) - given.withheld - reasons
    return with_changes(adoption, capabilities=everything, known_deviations=given.deviations, reasons=reasons)


def _is_hidden(tag: str, suite: Suite, driver_lacks: Collection[str]) -> bool:
    """Whether the driver can put none of the scenarios that show best whether a provider has the capability."""
    carrying = [scenario for scenario in suite.scenarios if tag in scenario.tags]
    telling = [one for one in carrying if tag in RULES and one.is_named_by(RULES[tag].probes[0])] or simplest(carrying)
    return bool(telling) and all(features_needed(scenario).intersection(driver_lacks) for scenario in telling)


def probing_arguments(plan: RunPlan, tried: DeclaredCapabilities, given: Declaration) -> dict[str, Any]:
    """Returns the arguments of `Probing`. A capability that is not among the probes is never found absent."""
    runnable = {
        scenario.id: position
        for position, scenario in enumerate(plan.scenarios)
        if not plan.is_stopped(scenario, tried)
    }
    is_standard = not _STANDARD_PORTS.isdisjoint(plan.stack.control.ports)
    probes: dict[str, list[int]] = {}
    insisted: set[str | None] = set()
    for tag, rule in RULES.items():
        if isinstance(rule, Lacks):
            probes[tag] = []
        elif not (rule.is_in_the_protocols and is_standard):
            scenarios = [scenario for scenario in probes_of(tag, rule, plan.scenarios) if scenario.id in runnable]
            probes[tag] = [runnable[scenario.id] for scenario in scenarios]
            # The author declares it, and has put its failure on record as a bug.
            if tag in given.capabilities and any(map(plan.deviations_naming, scenarios)):
                insisted |= {tag, DECLARABLE[tag].requires}
    flags = [*plan.suite.flags.values(), *plan.suite.extra_flags.values()]
    return {
        "tags": [capabilities_of(scenario, plan.suite.tags) for scenario in plan.scenarios],
        "probes": {tag: positions for tag, positions in probes.items() if tag in tried.declared - insisted},
        "flags": FlagSet(flags).to_flagd(),
    }
