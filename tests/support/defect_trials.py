"""A worker's job: run the reference and the defective providers in process, and again through Driver.python."""

import importlib
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from tck import Capability, Driver
from tck.backends import Embedded, InProcess
from tck.conformance.behave_runner import run_scenario
from tck.conformance.options import RunOptions
from tck.conformance.plan import make_plan
from tck.reference.client import ClientProvider
from tck.reference.defects import Defect, our_defects
from tck.reference.networked import NetworkedProvider
from tck.reference.provider import ReferenceProvider
from tck.reference.streaming import StreamingProvider
from tck.suite.jobs import adoption_of, opted_into
from tck.worker.stack import Stack

from support import ROOT, defect_factory

CATCHES, SAMPLE = 3, 3
PAIRS = json.loads((ROOT / "tests/mutation-pairs.json").read_text())["pairs"]


def both_ways(host, folder, networked, everything, share, shares):
    """For every `shares`th provider, whether each scenario failed in process and through the driver."""
    os.environ["CHOSEN_PROVIDER"] = str(choice := Path(folder) / "choice")
    correct = NetworkedProvider if networked else ReferenceProvider
    exports = (defect_factory.seed, defect_factory.stop, defect_factory.start)
    backends = (Embedded(), Embedded()) if networked else (InProcess(*exports), InProcess())
    providers = (defect_factory.factory, Driver.python(sys.executable, f"{defect_factory.__file__}:factory"))
    adoption = adoption_of(correct, capabilities=Capability.declarable() | opted_into(correct))
    near, far = (
        make_plan(host, Stack(host, replace(adoption, backend=backend, provider=provider)), RunOptions())
        for backend, provider in zip(backends, providers, strict=True)
    )
    scenarios = [scenario for scenario in near.scenarios if not networked or "@backend-faults" in scenario.tags]
    defects = [defect for defect in our_defects() if issubclass(defect.provider, correct)]
    defects = [defect for defect in defects if not issubclass(defect.provider, (ClientProvider, StreamingProvider))]
    found = {}
    with near.stack.opened(), far.stack.opened():
        for defect in (Defect("reference", "", correct, ()), *defects)[share::shares]:
            choice.write_text(f"{defect.provider.__module__}:{defect.provider.__name__}")
            chosen = [s for s in scenarios if not defect.only or any(map(s.is_named_by, defect.only))]
            few = [] if everything or defect.provider is correct else _some_that_catch_it(chosen, defect)
            # Some defects show only after many other scenarios.
            for tried in (few, chosen):
                _forget_earlier_scenarios(defect)
                if any((in_process := _failures(host, near, tried)).values()):
                    break
            found[defect.name] = in_process, _failures(host, far, tried)
    return found


def _forget_earlier_scenarios(defect):
    if defect.provider not in (ReferenceProvider, NetworkedProvider):
        importlib.reload(sys.modules[defect.provider.__module__])
        defect_factory.provider_and_store.cache_clear()


def _some_that_catch_it(scenarios, defect):
    """Scenarios from the table of `tck suite mutate`, with those just before the first as a sample of the others."""
    listed = [scenario for scenario in scenarios if scenario.id in PAIRS.get(defect.name, ())]
    catches = sorted(listed, key=_waits_long_to_fail)[:CATCHES]
    sample = scenarios[: scenarios.index(catches[0])][-SAMPLE:] if catches else []
    sample = [scenario for scenario in sample if not _waits_long_to_fail(scenario)]
    return [scenario for scenario in scenarios if scenario in (*catches, *sample)]


def _waits_long_to_fail(scenario):
    return any("executed within" in step.text for step in scenario.steps)


def _failures(host, plan, scenarios):
    declaration = plan.declaration()
    attempts = {scenario.id: run_scenario(plan, declaration, scenario) for scenario in scenarios}
    return {id: bool(attempt.failures) for id, attempt in attempts.items() if attempt.steps[0].status.name == "PASSED"}
