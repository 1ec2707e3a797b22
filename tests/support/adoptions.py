"""Small adoptions and suites, written to disk as a user would write them."""

import json
import textwrap

import tck
from tck.files.documents import canonical_flags

from support import write

PRELUDE = """
import os, sys, threading, time
from dataclasses import replace
from openfeature.evaluation_context import EvaluationContext
from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import Backend, InProcess, Unmanaged
from tck.reference.provider import ReferenceProvider
from tck.reference.provider import Store

store = Store()
class Provider(ReferenceProvider): pass
"""

TWO_FLAGS = """
Feature: Two flags
  Scenario: boolean
    Given a stable provider
    And a Boolean-flag with key "boolean-flag" and a default value "false"
    When the flag was evaluated with details
    Then the resolved details value should be "true"

  Scenario: string
    Given a stable provider
    And a String-flag with key "string-flag" and a default value "fallback"
    When the flag was evaluated with details
    Then the resolved details value should be "hi"
"""


def adoption(folder, code="", file="conformance.py", **arguments):
    """`code` may redefine Provider. The arguments are Python source, and replace or remove a correct adoption's."""
    given = {"name": '"mine"', "backend": "store.backend()", "provider": "lambda endpoint: Provider(store)"} | arguments
    listed = ", ".join(f"{name}={source}" for name, source in given.items() if source)
    return write(folder / file, f"{PRELUDE}\n{textwrap.dedent(code)}\nmine = Adoption({listed})\n")


def suite_folder(folder, text=TWO_FLAGS, flags=None, **more_features):
    """A folder in the official layout."""
    for name, feature in {"two": text, **more_features}.items():
        write(folder / "assets/gherkin" / f"{name}.feature", feature)
    write(folder / "assets/flags/canonical-flags.json", json.dumps(flags or canonical_flags().to_flagd(), indent=1))
    return folder / "assets"


def run_one(target, **options):
    [run] = tck.run(target, **options).runs
    return run


def outcomes(run):
    assert run.report, run.error
    return {result.id: str(result.outcome) for result in run.report.results}


def failures(run):
    assert run.report, run.error
    return {result.id: result.message for result in run.report.results if result.outcome.is_failure}
