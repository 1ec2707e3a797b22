"""Finds what is wrong with a suite without running it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tck.core import values
from tck.core.capabilities import DECLARABLE, RESERVED, TAG_PATTERN, Need
from tck.core.errors import Exit, suggest
from tck.core.flags import MISSING_FLAG, FlagSet
from tck.suite.coverage import ALSO_CITED, REQUIREMENTS
from tck.suite.loading import Release, Suite
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Scenario, Step


@dataclass(frozen=True)
class Remark:
    code: str
    file: str
    line: int
    message: str
    is_warning: bool = False


@dataclass(frozen=True)
class Meaning:
    """What a step's one definition makes of it. `function` is the name of ours, and None for a user's."""

    function: str | None
    arguments: Sequence[Any]
    asserts: bool


@dataclass(frozen=True)
class Material:
    """`files` are those under check. `flag_lines` and `capability_lines` give the file and line of each name."""

    suite: Suite
    files: Sequence[FeatureFile]
    meanings: Mapping[Step, Meaning]
    flag_lines: Mapping[str, tuple[str, int]]
    capability_lines: Mapping[str, tuple[str, int]]
    ledger: Sequence[Release]
    ledger_file: str


@dataclass(frozen=True)
class SuiteCheck:
    remarks: tuple[Remark, ...]
    scenarios: int

    @property
    def exit_code(self) -> Exit:
        return Exit.HOLDS if all(remark.is_warning for remark in self.remarks) else Exit.PROBLEM


def judge_suite(material: Material, step_remarks: Sequence[Remark]) -> SuiteCheck:
    remarks = [*step_remarks, *_about_the_whole(material)]
    for file in material.files:
        ids = Counter(scenario.id.partition("@")[0] for scenario in file.scenarios)
        for scenario in file.scenarios:
            found = [*_about_tags(scenario, material.suite), *_about_grounds(scenario, material.suite)]
            found += _about_steps(scenario, material)
            if ids[id := scenario.id.partition("@")[0]] > 1:
                found.append(("duplicate-id", scenario.line, f"{id} names {ids[id]} scenarios; rename one", False))
            remarks += [Remark(code, str(file.path), *rest) for code, *rest in found]  # type: ignore[arg-type]
    # The rows of an outline share its steps and its description.
    ordered = sorted(dict.fromkeys(remarks), key=lambda remark: (remark.file, remark.line, remark.code))
    return SuiteCheck(tuple(ordered), sum(len(file.scenarios) for file in material.files))


Found = tuple[str, int, str, bool]


def _about_the_whole(material: Material) -> Iterator[Remark]:
    suite = material.suite
    if not any(file in suite.files for file in material.files):
        return
    keys = (*suite.flags, *suite.extra_flags)
    asked_for = {key for scenario in suite.scenarios for key in scenario.mentioned(keys)}
    for key in keys:
        if key not in asked_for:
            yield Remark("unused-flag", *material.flag_lines[key], f"no scenario asks for {key}", not suite.is_ours)
    if suite.name == "full":
        for tag in sorted(DECLARABLE.keys() - suite.tags):
            yield Remark("idle-capability", *material.capability_lines[tag], f"{tag} gates no scenario")
    for file in suite.files:
        carried = {tag for scenario in file.scenarios for tag in scenario.tags}
        for tag, line in _written_tags(file.document):
            if tag not in carried:
                yield Remark("idle-capability", str(file.path), line, f"{tag} gates no scenario here")
    if suite.is_ours and suite.release not in material.ledger:
        yield Remark("stale-ledger", material.ledger_file, 1, f"{suite.revision} is not in it; run `make ledger`")


def _written_tags(node: Any) -> Iterator[tuple[str, int]]:
    if isinstance(node, dict):
        yield from ((tag["name"], tag["location"]["line"]) for tag in node.get("tags", ()))
        node = [node.get(part) for part in ("feature", "children", "rule", "scenario", "examples")]
    for child in node if isinstance(node, list) else ():
        yield from _written_tags(child)


def _about_tags(scenario: Scenario, suite: Suite) -> Iterator[Found]:
    for tag in scenario.tags:
        if tag in RESERVED:
            yield "reserved-tag", scenario.line, f"{tag} is reserved", False
        elif tag not in DECLARABLE and not scenario.is_extension:
            is_new = not suite.is_ours and bool(TAG_PATTERN.fullmatch(tag))
            meaning = "is new to this tool, and stays undeclared until it is named" if is_new else "is no capability"
            yield "unknown-tag", scenario.line, f"{tag} {meaning}.{suggest(tag, DECLARABLE)}", is_new
        elif tag not in DECLARABLE:
            if nearest := suggest(tag, DECLARABLE, closeness=0.8):
                yield "unknown-tag", scenario.line, f"{tag} is no capability, so it gates nothing.{nearest}", True
        elif (required := DECLARABLE[tag].requires) and required not in scenario.tags and not scenario.is_extension:
            yield "missing-tag", scenario.line, f"a scenario with {tag} also carries {required}", not suite.is_ours


def _about_grounds(scenario: Scenario, suite: Suite) -> Iterator[Found]:
    is_theirs = scenario.is_extension or not suite.is_ours
    if not scenario.requirements and not scenario.quality:
        yield "no-ground", scenario.line, "its description has no `Spec:` or `Quality:` line", is_theirs
        return
    for number in scenario.requirements:
        if number not in REQUIREMENTS and number not in ALSO_CITED:
            yield (
                "unknown-requirement",
                scenario.line,
                f"{number} is no observable requirement of a provider",
                is_theirs,
            )
    levels = {REQUIREMENTS[number].level for number in scenario.requirements if number in REQUIREMENTS}
    if not scenario.tags and not scenario.is_extension and "MUST" not in levels:
        yield "mandatory-without-must", scenario.line, "only a MUST can be mandatory; add a capability", is_theirs


def _about_steps(scenario: Scenario, material: Material) -> Iterator[Found]:
    steps = [(step, material.meanings[step]) for step in scenario.steps if step in material.meanings]
    if not steps or len(steps) < len(scenario.steps):
        return  # Already reported.
    if not any(meaning.asserts for _, meaning in steps):
        yield "no-assertion", scenario.line, "no step asserts anything", False
    flags = material.suite.flags_for(scenario)
    expects_not_found = any("FLAG_NOT_FOUND" in meaning.arguments for _, meaning in steps)
    for step, meaning in steps:
        for key in _flags_asked_for(step, meaning):
            if key not in flags and key != MISSING_FLAG and not expects_not_found:
                yield "missing-flag", step.line, f"there is no flag {key}.{suggest(key, flags)}", False
        if (need := _NEEDS.get(meaning.function or "")) and not _is_gated_for(scenario, need):
            yield "ungated-need", step.line, f"no capability here says that the backend can {need.value}", True
    if len(flags) > len(material.suite.flags) and not _is_gated_for(scenario, Need.FLAGS):
        yield (
            "ungated-need",
            scenario.line,
            f"no capability here says that the backend can {Need.FLAGS.value}",
            scenario.is_extension,
        )
    yield from _passes_against_nothing(steps, flags)


_NEEDS = {
    "modify": Need.CHANGE,
    "lose_connection": Need.OUTAGE,
    "unavailable_provider": Need.DEAD,
    "inject": Need.FAULTS,
}


def _is_gated_for(scenario: Scenario, need: Need) -> bool:
    return any(tag not in DECLARABLE or DECLARABLE[tag].need is need for tag in scenario.tags)


def _flags_asked_for(step: Step, meaning: Meaning) -> list[str]:
    if meaning.function in ("each_is_right", "each_is_right_at_once") and step.table and "key" in step.table[0]:
        return [row[step.table[0].index("key")] for row in step.table[1:]]
    position = {"choose_flag": 1, "choose_seeded_flag": 0}.get(meaning.function or "")
    return [] if position is None else [meaning.arguments[position]]


def _passes_against_nothing(steps: Sequence[tuple[Step, Meaning]], flags: FlagSet) -> Iterator[Found]:
    """A provider that resolves nothing gives the default, with no error, message or exception."""
    chosen: Sequence[Any] | None = None
    suspects: list[Found] = []
    for step, meaning in steps:
        if meaning.function == "unavailable_provider":
            return
        if meaning.function in ("choose_flag", "choose_seeded_flag"):
            chosen = meaning.arguments if meaning.function == "choose_flag" else None
        elif meaning.function == "value_is" and chosen:
            type, key, default = chosen
            try:
                is_default = values.same(values.parse(default, type), values.parse(meaning.arguments[0], type))
            except ValueError as error:
                yield "bad-value", step.line, str(error), False
                return
            if not is_default or (key in flags and not flags[key].enabled):
                return
            message = "the expected value is the default, so it would pass against a provider that resolves nothing"
            suspects.append(("expects-default", step.line, message, False))
        elif meaning.asserts and not _expects_silence(meaning):
            return
    yield from suspects


def _expects_silence(meaning: Meaning) -> bool:
    return meaning.function in ("no_error_message", "nothing_escaped") or list(meaning.arguments) == [""]
