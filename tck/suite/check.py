"""Finds mistakes in a suite without running it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, computed_field

from tck.core import values
from tck.core.capabilities import DECLARABLE, RESERVED, TAG_PATTERN, Need
from tck.core.errors import Exit, suggest
from tck.core.flags import FlagSet
from tck.files.results import CommandResult, ResultPart, written_as
from tck.suite.calls import StepCall, unseeded_flags
from tck.suite.compatibility import History, breaches
from tck.suite.loading import Suite
from tck.suite.parsing import FeatureFile
from tck.suite.requirements import ALSO_CITED, REQUIREMENTS
from tck.suite.scenarios import Scenario, Step
from tck.suite.situations import SITUATION_MEANINGS, Situation

# A diagnostic without its file: the code, the line, the message, and whether it is only a warning.
_Found = tuple[str, int, str, bool]

# What the backend must be able to do for these step definitions.
_NEEDS = {
    "modify": Need.CHANGE,
    "lose_connection": Need.OUTAGE,
    "unavailable_provider": Need.DEAD,
    "inject": Need.FAULTS,
    "failed_reply_is_hidden": Need.FAULTS,
    "modify_many_times": Need.CHANGE,
    "add_bulky_flags": Need.FLAGS,
    "answer_stays_right_in_a_reload": Need.CHANGE,
    "attributes_arrived": Need.RECORDS,
    "event_arrived": Need.RECORDS,
}


class Diagnostic(ResultPart):
    """A problem or a warning at one line of a file."""

    code: str
    is_warning: Annotated[bool, written_as({False: "problem", True: "warning"})] = Field(serialization_alias="severity")
    file: str
    line: int
    message: str


def diagnostic(code: str, file: str, line: int, message: str, is_warning: bool = False) -> Diagnostic:
    return Diagnostic(code=code, file=file, line=line, message=message, is_warning=is_warning)


@dataclass(frozen=True)
class CheckInput:
    """What was read for a check. `files` are those to check, and the `_lines` say where each name is defined.

    `record_lines` are those of the ledger and of the retired ids. Only our own suites have a `history`.
    """

    suite: Suite
    files: Sequence[FeatureFile]
    calls: Mapping[Step, StepCall]
    flag_lines: Mapping[str, tuple[str, int]]
    capability_lines: Mapping[str, tuple[str, int]]
    history: History | None
    record_lines: Mapping[str, tuple[str, int]]
    ledger_file: str


class SuiteCheck(CommandResult):
    """`tck suite check --format json`."""

    scenarios: int
    diagnostics: list[Diagnostic] = Field(serialization_alias="remarks")

    @computed_field(alias="exit")
    @property
    def exit_code(self) -> Exit:
        return Exit.HOLDS if all(found.is_warning for found in self.diagnostics) else Exit.PROBLEM


def judge_suite(given: CheckInput, found_in_files: Sequence[Diagnostic]) -> SuiteCheck:
    diagnostics = [*found_in_files, *_check_whole_suite(given)]
    for file in given.files:
        ids = Counter(scenario.id.partition("@")[0] for scenario in file.scenarios)
        for scenario in file.scenarios:
            found = [*_check_tags(scenario, given.suite), *_check_grounds(scenario, given.suite)]
            found += _check_steps(scenario, given)
            if ids[id := scenario.id.partition("@")[0]] > 1:
                found.append(("duplicate-id", scenario.line, f"{id} names {ids[id]} scenarios; rename one", False))
            diagnostics += [diagnostic(code, str(file.path), line, text, warns) for code, line, text, warns in found]
    # The rows of an outline share its steps and its description.
    ordered = sorted(dict.fromkeys(diagnostics), key=lambda one: (one.file, one.line, one.code))
    return SuiteCheck(diagnostics=ordered, scenarios=sum(len(file.scenarios) for file in given.files))


def _check_whole_suite(given: CheckInput) -> Iterator[Diagnostic]:
    suite = given.suite
    if not any(file in suite.files for file in given.files):
        return
    keys = (*suite.flags, *suite.extra_flags)
    asked_for = {key for scenario in suite.scenarios for key in scenario.mentioned(keys)}
    asked_for.update(given.history.released.flags if given.history else ())
    for key in keys:
        if key not in asked_for:
            yield diagnostic("unused-flag", *given.flag_lines[key], f"no scenario asks for {key}", not suite.is_ours)
    if suite.is_ours and suite.name == "full":
        for tag in sorted(DECLARABLE.keys() - suite.tags):
            yield diagnostic("idle-capability", *given.capability_lines[tag], f"{tag} gates no scenario")
    for file in suite.files:
        carried = {tag for scenario in file.scenarios for tag in scenario.tags}
        for tag, line in _written_tags(file.document):
            if tag not in carried:
                yield diagnostic("idle-capability", str(file.path), line, f"{tag} gates no scenario here")
    paths = {file.uri: str(file.path) for file in suite.files}
    for code, at, message in breaches(suite, given.history) if given.history else ():
        if isinstance(at, Scenario):
            yield diagnostic(code, paths[at.uri], at.line, message)
        else:
            yield diagnostic(code, *given.record_lines.get(at, (given.ledger_file, 1)), message)
    if suite.is_ours and suite.release.is_draft:
        yield diagnostic("draft", given.ledger_file, 1, f"{suite.revision} is not released yet", is_warning=True)


def _written_tags(node: Any) -> Iterator[tuple[str, int]]:
    if isinstance(node, dict):
        yield from ((tag["name"], tag["location"]["line"]) for tag in node.get("tags", ()))
        node = [node.get(part) for part in ("feature", "children", "rule", "scenario", "examples")]
    for child in node if isinstance(node, list) else ():
        yield from _written_tags(child)


def _check_tags(scenario: Scenario, suite: Suite) -> Iterator[_Found]:
    for tag in scenario.tags:
        if tag in RESERVED:
            yield "reserved-tag", scenario.line, f"{tag} is reserved", False
        elif tag not in DECLARABLE and not scenario.is_extension:
            is_new = not suite.is_ours and bool(TAG_PATTERN.fullmatch(tag))
            what = "is new to this tool, and stays undeclared until it is named" if is_new else "is not a capability"
            yield "unknown-tag", scenario.line, f"{tag} {what}.{suggest(tag, DECLARABLE)}", is_new
        elif tag not in DECLARABLE:
            if nearest := suggest(tag, DECLARABLE, closeness=0.8):
                yield "unknown-tag", scenario.line, f"{tag} is not a capability, so it skips nothing.{nearest}", True
        elif (required := DECLARABLE[tag].requires) and required not in scenario.tags and not scenario.is_extension:
            yield "missing-tag", scenario.line, f"a scenario with {tag} also carries {required}", not suite.is_ours


def _check_grounds(scenario: Scenario, suite: Suite) -> Iterator[_Found]:
    is_theirs = scenario.is_extension or not suite.is_ours
    if scenario.situation is Situation.UNKNOWN:
        word, choices = scenario.situation_text, ", ".join(SITUATION_MEANINGS)
        if word is None:
            yield (
                "no-situation",
                scenario.line,
                f"its description has no `Situation:` line, with one of {choices}",
                is_theirs,
            )
        else:
            yield (
                "unknown-situation",
                scenario.line,
                f"{word!r} is none of {choices}.{suggest(word, SITUATION_MEANINGS)}",
                False,
            )
    if not scenario.requirements and not scenario.quality:
        yield "no-ground", scenario.line, "its description has no `Spec:` or `Quality:` line", is_theirs
        return
    for number in scenario.requirements:
        if number not in REQUIREMENTS and number not in ALSO_CITED:
            message = f"{number} is not an observable requirement of a provider"
            yield "unknown-requirement", scenario.line, message, is_theirs
    keywords = {REQUIREMENTS[number].level for number in scenario.requirements if number in REQUIREMENTS}
    # It may ask a little more than the MUST, as OpenFeature's own suite does. Its level then says so.
    if not scenario.tags and not scenario.is_extension and "MUST" not in keywords:
        message = "a scenario that is always asked has to cite a MUST; add a capability"
        yield "mandatory-without-must", scenario.line, message, is_theirs


def _check_steps(scenario: Scenario, given: CheckInput) -> Iterator[_Found]:
    steps = [(step, given.calls[step]) for step in scenario.steps if step in given.calls]
    if not steps or len(steps) < len(scenario.steps):
        return  # Already reported.
    if not any(call.asserts for _, call in steps):
        yield "no-assertion", scenario.line, "no step asserts anything", False
    flags = given.suite.flags_for(scenario)
    for step, key in unseeded_flags(steps, flags):
        yield "missing-flag", step.line, f"there is no flag {key}.{suggest(key, flags)}", False
    for step, call in steps:
        if (need := _NEEDS.get(call.function or "")) and not _is_gated_for(scenario, need):
            yield "ungated-need", step.line, f"no capability here says that the backend can {need.value}", True
    if len(flags) > len(given.suite.flags) and not _is_gated_for(scenario, Need.FLAGS):
        message = f"no capability here says that the backend can {Need.FLAGS.value}"
        yield "ungated-need", scenario.line, message, scenario.is_extension
    yield from _check_expected_defaults(steps, flags)


def _is_gated_for(scenario: Scenario, need: Need) -> bool:
    return any(tag not in DECLARABLE or DECLARABLE[tag].need is need for tag in scenario.tags)


def _check_expected_defaults(steps: Sequence[tuple[Step, StepCall]], flags: FlagSet) -> Iterator[_Found]:
    """Finds a scenario that expects only the default and no error, as a provider that resolves nothing gives."""
    chosen: Sequence[Any] | None = None
    suspects: list[_Found] = []
    for step, call in steps:
        if call.function == "unavailable_provider":
            return
        if call.function in ("choose_flag", "choose_seeded_flag"):
            chosen = call.arguments if call.function == "choose_flag" else None
        elif call.function == "value_is" and chosen:
            type, key, default = chosen
            try:
                is_default = values.same(values.parse(default, type), values.parse(call.arguments[0], type))
            except ValueError as error:
                yield "bad-value", step.line, str(error), False
                return
            if not is_default or (key in flags and not flags[key].enabled):
                return
            message = "the expected value is the default, so it would pass against a provider that resolves nothing"
            suspects.append(("expects-default", step.line, message, False))
        elif call.asserts and not _expects_no_error(call):
            return
    yield from suspects


def _expects_no_error(call: StepCall) -> bool:
    return call.function in ("no_error_message", "nothing_escaped") or list(call.arguments) == [""]
