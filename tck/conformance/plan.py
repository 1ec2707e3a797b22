"""Selects and validates an adoption's scenarios, steps and flags before the run starts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tck.conformance import last_failed
from tck.conformance.options import RunOptions
from tck.conformance.setup_checks import ChangeProblem, check_changes
from tck.conformance.waits import Waits
from tck.core.adoption import KnownDeviation, with_changes
from tck.core.capabilities import CLIENT_ONLY, DECLARABLE, Capability, Need
from tck.core.errors import AdoptionError, SetupError, suggest
from tck.core.flags import CHANGING_FLAG
from tck.core.harm import Cover
from tck.core.redaction import Redactor
from tck.suite.declaration import DeclaredCapabilities, settle, with_its_file
from tck.suite.definitions import BEHAVE_STEP_TYPES, Definition, Definitions
from tck.suite.ledger import retired_named_by
from tck.suite.loading import (
    OUR_SUITES,
    Suite,
    abridged,
    load_extensions,
    load_suite,
    refuse_bad_tags,
    refuse_what_would_not_run,
)
from tck.suite.needs import features_needed
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import ORIGINS, Scenario, capabilities_of, missing_capabilities, parse_tag_expression
from tck.worker.host import Host
from tck.worker.stack import Stack


@dataclass(frozen=True)
class RunPlan:
    """A validated run. `scenarios` are those that must get a result: all in `files`, unless the run is partial."""

    stack: Stack
    options: RunOptions
    suite: Suite
    files: tuple[FeatureFile, ...]
    scenarios: list[Scenario]
    definitions: Definitions
    waits: Waits = field(default_factory=Waits)
    change_problem: ChangeProblem | None = None
    # A search wants only the first failure, soon. It waits for no witness, and runs no step after a failure.
    is_search: bool = False

    def source_of(self, scenario: Scenario) -> tuple[FeatureFile, dict[str, Any]]:
        """Returns the scenario's file and pickle."""
        file = next(file for file in self.files if file.uri == scenario.uri)
        return file, next(pickle for pickle in file.pickles if pickle["id"] == scenario.pickle_id)

    def definitions_of(self, scenario: Scenario) -> list[Definition]:
        """Returns the definition of each of the scenario's steps."""
        steps = self.source_of(scenario)[1]["steps"]
        return [self.definitions.bindings(one["text"], BEHAVE_STEP_TYPES[one["type"]])[0].definition for one in steps]

    def with_backend_checked(self) -> RunPlan:
        """Checks that the open backend can change a flag, if any scenario needs that."""
        declaration = self.declaration()
        admitted = (scenario for scenario in self.scenarios if not self.missing(scenario, declaration))
        if not any(scenario.mentioned([CHANGING_FLAG]) for scenario in admitted):
            return self
        return replace(self, change_problem=check_changes(self.stack, self.suite.flags))

    def declaration(self) -> DeclaredCapabilities:
        """Returns the declared capabilities. There may be fewer once the backend is open and reports what it can do."""
        stack = self.stack
        abilities = stack.control.abilities | ({Need.DEAD} if stack.harness.has_unavailable_factory else set())
        carried = {tag for file in self.files for s in file.scenarios for tag in capabilities_of(s, self.suite.tags)}
        adoption, inexpressible = stack.adoption, stack.inexpressible
        if stack.harness.runtime().is_client_side and Capability.CLIENT_SIDE in carried:
            given: Any = adoption.capabilities
            adoption = with_changes(adoption, capabilities=given | {str(Capability.CLIENT_SIDE)})
        askable = (s for file in self.files for s in file.scenarios if not self.missing_features(s))
        unaskable = carried.difference(*(s.tags for s in askable if inexpressible.keys().isdisjoint(s.tags)))
        unaskable &= {tag for file in self.files for s in file.scenarios if self.missing_features(s) for tag in s.tags}
        settled = settle(adoption, carried, abilities, inexpressible, unaskable)
        # Client-side capabilities are not mentioned if the suite has no such scenario.
        unasked = CLIENT_ONLY.keys() - carried
        return replace(settled, inexpressible={tag: why for tag, why in inexpressible.items() if tag not in unasked})

    def missing(self, scenario: Scenario, declaration: DeclaredCapabilities) -> tuple[str, ...]:
        return missing_capabilities(scenario, declaration.declared, self.suite.tags)

    def missing_features(self, scenario: Scenario) -> list[str]:
        """Returns the features that the scenario needs and the provider's driver lacks."""
        lacks = self.stack.harness.runtime().lacks
        return sorted(features_needed(scenario).intersection(lacks)) if lacks else []

    def is_stopped(self, scenario: Scenario, declaration: DeclaredCapabilities) -> bool:
        """Whether the scenario ends at the gate."""
        return bool(
            self.missing(scenario, declaration) or self.missing_features(scenario) or self.unserved_flags(scenario)
        )

    def unserved_flags(self, scenario: Scenario) -> dict[str, str]:
        reasons = self.stack.control.backend.missing_flags
        unserved = {key: reasons[key] for key in scenario.mentioned(reasons)} if reasons else {}
        if self.change_problem and self.change_problem.affects(scenario):
            unserved[CHANGING_FLAG] = self.change_problem.reason
        return unserved

    def deviations_naming(self, scenario: Scenario) -> list[KnownDeviation]:
        return [d for d in self.stack.adoption.known_deviations if any(map(scenario.is_named_by, d.scenarios))]

    def covers(self, scenario: Scenario) -> list[Cover]:
        """Returns what each deviation that names the scenario excuses."""
        return [d.cover for d in self.deviations_naming(scenario)]

    def deviation_facts(self, deviation: KnownDeviation) -> dict[str, Any]:
        """Returns the ids that a deviation names, and those of its patterns that match nothing."""
        scenarios = [scenario for file in self.files for scenario in file.scenarios]
        absent_suites = set(ORIGINS) - {scenario.origin for scenario in scenarios}
        matches = {pattern: [s.id for s in scenarios if s.is_named_by(pattern)] for pattern in deviation.scenarios}
        idle = [pattern for pattern, ids in matches.items() if not ids]
        retired = [pattern for pattern in idle if retired_named_by(pattern)]
        idle = [pattern for pattern in idle if pattern not in retired]
        dormant = [p for p in idle if _names_a_suite_among(absent_suites, p) or _is_newer_than(self.suite, p)]
        ids = sorted({id for found in matches.values() for id in found})
        unmatched = [pattern for pattern in idle if pattern not in dormant]
        facts = {"ids": ids, "dormant": dormant, "unmatched": unmatched, "intermittent": bool(deviation.intermittent)}
        facts |= {"retired": retired} if retired else {}
        facts |= {"symptoms": list(deviation.symptoms)} if deviation.symptoms else {}
        return facts | ({"harm": str(deviation.harm)} if deviation.harm else {})


def _names_a_suite_among(origins: set[str], pattern: str) -> bool:
    if (first := pattern.partition("/")[0]) in ORIGINS:
        return first in origins
    return any(s.origin in origins and s.is_named_by(pattern) for s in load_suite("full").scenarios)


def _is_newer_than(suite: Suite, pattern: str) -> bool:
    """Whether the pattern names a scenario that the installed suite has, while an older export is being run."""
    is_export = suite.name in OUR_SUITES and not suite.is_ours
    return is_export and any(s.is_named_by(pattern) for s in load_suite("full").scenarios)


def retired_among(patterns: Sequence[str], files: Sequence[FeatureFile]) -> dict[str, str]:
    """Maps each retired id to its successor, for the patterns that match no current scenario."""
    idle = (p for p in patterns if not any(s.is_named_by(p) for file in files for s in file.scenarios))
    return {id: successor for pattern in idle for id, successor in retired_named_by(pattern).items()}


def make_plan(host: Host, stack: Stack, options: RunOptions) -> RunPlan:
    adoption = stack.adoption = with_its_file(stack.adoption)
    if not stack.control.is_managed:
        hint = "Unmanaged() is for capture, equivalence and parity. Give this adoption another backend."
        raise AdoptionError(f"{adoption.name}: the suite needs a backend that it can seed.", hint)
    suite = load_suite(options.suite)
    step_folders = [Path(folder) for folder in options.steps]
    extensions: tuple[FeatureFile, ...] = ()
    folder = None if adoption.extensions is None else adoption.folder / adoption.extensions
    if folder:
        extensions = load_extensions(folder, suite)
        step_folders.append(folder)
    files = (*suite.files, *extensions)
    refuse_bad_tags(suite, extensions)
    _refuse_secrets(extensions, host.redactor)
    _refuse_unknown_flags(stack, suite)
    definitions = Definitions.load(step_folders, host.watchdog)
    refuse_what_would_not_run(suite, extensions, folder, definitions.is_defined)
    _refuse_unrunnable(files, definitions)
    scenarios = _select(files, options)
    if options.last_failed:
        failed = last_failed.read(host.target, adoption.name)
        scenarios = [scenario for scenario in scenarios if scenario.id in failed]
    plan = RunPlan(stack, options, suite, files, scenarios, definitions)
    plan.declaration()
    return plan


def _refuse_secrets(extensions: Sequence[FeatureFile], redactor: Redactor) -> None:
    for file in extensions:
        if redactor.finds_a_secret(file.text):
            hint = "The report carries feature files byte for byte. Move the secret into a step definition."
            raise SetupError(f"{file.path} holds one of the adoption's secrets.", hint)


def _refuse_unknown_flags(stack: Stack, suite: Suite) -> None:
    unknown = stack.control.backend.missing_flags.keys() - suite.flags.keys() - suite.extra_flags.keys()
    if not unknown:
        return
    full = load_suite("full")
    known = {*suite.flags, *full.flags, *full.extra_flags}
    for key in sorted(unknown - known):
        raise AdoptionError(
            f"{stack.adoption.name}: missing_flags names {key}, which is no flag of the suite.{suggest(key, known)}"
        )


def _refuse_unrunnable(files: Sequence[FeatureFile], definitions: Definitions) -> None:
    """Refuses undefined and ambiguous steps, also in scenarios that will be skipped."""
    problems = {
        f"{file.place(line)}: {text}": None for file in files for _, line, text in definitions.problems_in(file)
    }
    if problems:
        lines = abridged(list(problems))
        raise SetupError("\n".join(lines), "Each step needs exactly one definition. `tck suite steps` lists ours.")


def _select(files: Sequence[FeatureFile], options: RunOptions) -> list[Scenario]:
    scenarios = [scenario for file in files for scenario in file.scenarios]
    only = [named for pattern in options.only for named in retired_among([pattern], files).values() or [pattern]]
    for pattern in only:
        if not any(scenario.is_named_by(pattern) for scenario in scenarios):
            nearest = suggest(pattern, (scenario.id for scenario in scenarios))
            raise SetupError(f"--only {pattern} matches no scenario.{nearest}", "`tck suite list` shows the ids.")
    has_tags = _tag_filter(options.tags, {tag for scenario in scenarios for tag in scenario.tags})
    selected = [s for s in scenarios if has_tags(s.tags) and (not only or any(map(s.is_named_by, only)))]
    if not selected:
        raise SetupError("The filters leave no scenario to run.")
    return selected


def _tag_filter(expression: str | None, carried: set[str]) -> Callable[[Sequence[str]], bool]:
    if expression is None:
        return lambda tags: True
    return parse_tag_expression(expression, carried | DECLARABLE.keys(), "--tags")
