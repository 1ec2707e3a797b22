"""A worker's job: run the reference and the defective providers in process, and again through Driver.python."""

import functools
import importlib
import os
import re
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
from tck.suite.jobs import adoption_of, opted_into
from tck.worker.stack import Stack

from support import defect_factory

AT_A_TIME, CATCHES, SAMPLE = 15, 3, 3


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
    defects = [defect for defect in defects if not issubclass(defect.provider, ClientProvider)]
    found = {}
    with near.stack.opened(), far.stack.opened():
        for defect in (Defect("reference", "", correct, ()), *defects)[share::shares]:
            choice.write_text(f"{defect.provider.__module__}:{defect.provider.__name__}")
            chosen = [s for s in scenarios if not defect.only or any(map(s.is_named_by, defect.only))]
            few = [] if everything or defect.provider is correct else _some_that_catch_it(host, near, chosen, defect)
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


def _some_that_catch_it(host, plan, scenarios, defect):
    """With those that ran just before as a sample. Scenarios that share rare words with the defect are tried first."""
    words = [_words(f"{scenario.id} {scenario.tags}") for scenario in scenarios]
    rarity = {word: 1 / (1 + sum(word in own for own in words)) for word in _words(f"{defect.name} {defect.summary}")}
    scores = {s.id: sum(rarity[word] for word in own & rarity.keys()) for s, own in zip(scenarios, words, strict=True)}
    likeliest = sorted(scenarios, key=lambda scenario: (_waits_long_to_fail(scenario), -scores[scenario.id]))
    for first in range(0, len(likeliest), AT_A_TIME):
        failures = _failures(host, plan, likeliest[first : first + AT_A_TIME])
        if catches := [id for id, failed in failures.items() if failed]:
            chosen = catches[:CATCHES] + list(failures)[: list(failures).index(catches[0])][-SAMPLE:]
            return [scenario for scenario in scenarios if scenario.id in chosen]
    return []


def _waits_long_to_fail(scenario):
    return any("executed within" in step.text for step in scenario.steps)


@functools.cache
def _words(text):
    return {word[:5] for word in re.findall("[a-z]{3,}", text.lower())}


def _failures(host, plan, scenarios):
    declaration = plan.declaration()
    attempts = {scenario.id: run_scenario(plan, declaration, scenario) for scenario in scenarios}
    return {id: bool(attempt.failures) for id, attempt in attempts.items() if attempt.steps[0].status.name == "PASSED"}
