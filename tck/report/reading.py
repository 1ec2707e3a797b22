"""Builds a Report from an envelope and its stream, for `tck run` and for every command that reads reports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from tck.core.capabilities import CLIENT_ONLY, SERVER_ONLY, Capability, inexpressible_in
from tck.core.diagnosis import WITH_NO_SHUTDOWN
from tck.core.errors import Limit
from tck.core.failure import NOT_TESTED_BECAUSE
from tck.core.flags import FlagSet
from tck.core.harm import Cover
from tck.report.accounts import Accounts, Execution
from tck.report.attachments import RunFacts, ScenarioFacts
from tck.report.current import absent_from, current_twin, situation_of
from tck.report.envelope import Envelope
from tck.report.older import BEFORE_LEVELS, inferred_level, older_failure, older_is_known
from tck.report.outcome import outcome_of
from tck.report.problems import Code, Problems
from tck.report.protocol import Status
from tck.report.reassessing import reassessed
from tck.report.report import Outcome, Report, ScenarioResult, is_client_side, was_gated
from tck.suite.ledger import releases
from tck.suite.loading import OUR_SUITES, Suite, load_suite
from tck.suite.needs import features_needed
from tck.suite.requirements import WITH_NO_CONTEXT_HANDLER, WITH_NO_INITIALISER, Level, level_under
from tck.suite.scenarios import Scenario, missing_capabilities

_NO_FACTS = ScenarioFacts()
_WITHOUT = {"initialize": WITH_NO_INITIALISER, "shutdown": WITH_NO_SHUTDOWN, "contextChange": WITH_NO_CONTEXT_HANDLER}

_YEAR_9999 = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def report_of(envelope: Envelope, accounts: Accounts, suite: Suite | None = None) -> Report:
    """`suite` has the flags that the run used, if it is not one of the installed or released suites."""
    facts: RunFacts | None = accounts.stream.facts.body if accounts.stream.facts else None
    declared = frozenset(envelope.declaration.declared)
    suite_tags = {tag for scenario in accounts.scenarios.values() if not scenario.is_extension for tag in scenario.tags}
    inexpressible = {
        **envelope.not_applicable,
        **(facts.inexpressible if facts else {}),
        **inexpressible_in(envelope.provider.language, envelope.sdk.version, declared),
    }
    if not is_client_side(envelope, facts):
        inexpressible |= {tag: why for tag, why in CLIENT_ONLY.items() if tag in suite_tags}
    elif facts:  # The digest does not cover the envelope, so the stream must say it.
        inexpressible |= SERVER_ONLY
    deviations = _deviations_by_id(envelope, facts)
    has_levels = envelope.tck.spec_revision not in BEFORE_LEVELS
    results = []
    for execution in accounts.executions:
        scenario, status, steps = execution.scenario, execution.status, execution.steps
        missing = missing_capabilities(scenario, declared, suite_tags)
        if facts and facts.paradigm == "client" and was_gated(steps):
            # The envelope omits @client-side if none of its scenarios ran, but it is never the reason for a skip.
            missing = missing_capabilities(scenario, declared | {Capability.CLIENT_SIDE}, suite_tags)
        if missing and scenario.is_extension and not was_gated(steps):
            missing = ()  # It ran. The envelope omits a capability that only extensions exercised.
        positions = deviations.get(scenario.id, ())
        own = execution.facts.body if execution.facts else _NO_FACTS
        problems = accounts.stream.problems
        not_tested = _lacked_flags(execution, facts, problems) or _lacked_a_witness(execution, problems)
        twin = current_twin(scenario)
        result = ScenarioResult(
            scenario,
            status,
            _outcome(status, missing, inexpressible, not_tested),
            steps,
            missing,
            positions,
            own.base_context_added,
            execution.line,
            own.repeated_because,
            (twin or scenario).level
            if own.level and has_levels
            else inferred_level(scenario, accounts.scenarios.values()),
            situation_of(scenario),
            twin=twin,
        )
        if features := _missing_features(result, own, facts):
            result = replace(result, outcome=Outcome.NOT_TESTED, missing_features=features, beyond=Limit.DRIVER)
        elif result.outcome is Outcome.NOT_TESTED and own.beyond in (Limit.SDK, Limit.BACKEND):
            result = replace(result, beyond=Limit(own.beyond))
        if result.outcome is Outcome.FAILED:
            covers = [facts.deviations[position].cover for position in positions] if facts else []
            flags = _flags_of(scenario, envelope.tck.spec_revision, suite)
            result = _with_failure(result, own, covers, flags, envelope.provider.language)
            result = replace(result, level=_level_for(result, facts.implements if facts else None))
        results.append(_with_attempts(result, own, problems) if own.attempts else result)
    beyond = {*inexpressible, *(SERVER_ONLY if is_client_side(envelope, facts) else CLIENT_ONLY)}
    absent = tuple(one for one in absent_from([r.scenario for r in results]) if beyond.isdisjoint(one.tags))
    return Report(envelope, tuple(results), facts, inexpressible, absent, _start_of(accounts))


def _start_of(accounts: Accounts) -> datetime | None:
    """Returns when the run began. A runner with no clock writes 0."""
    match accounts.stream.started and accounts.stream.started.body.get("timestamp"):
        case {"seconds": int(seconds) | float(seconds)} if 0 < seconds < _YEAR_9999:
            return datetime.fromtimestamp(int(seconds), UTC)
    return None


def _flags_of(scenario: Scenario, revision: str, given: Suite | None) -> FlagSet | None:
    """Returns the flags that the scenario started with, or None if they or its steps are not known.

    Our suites have the official flags, and no release changes a flag that an earlier one had.
    """
    name, installed = revision.partition("-")[0], load_suite("full")
    if name in OUR_SUITES and (current_twin(scenario) or revision == load_suite(name).revision):
        return installed.flags_for(scenario)
    if any(revision in release.revisions for release in releases()):
        return installed.flags_for(scenario)
    # A newer release of ours may have steps that change the flags in ways that this one cannot follow.
    return given.flags_for(scenario) if given and name not in OUR_SUITES else None


def _with_failure(
    result: ScenarioResult, own: ScenarioFacts, deviations: list[Cover], flags: FlagSet | None, language: str
) -> ScenarioResult:
    """Adds the failures, with their harm worked out again. It is a known deviation if the deviations cover them all."""
    recorded = [facts.to_failure() for facts in own.failures] or [older_failure(result, own)]
    failures = tuple(reassessed(result, recorded, flags, language, is_typed=bool(own.failures)))
    result = replace(result, has_typed_failures=bool(own.failures))
    if own.failures:  # By the stored ids, which may be of symptoms that this release does not have.
        ids = [*(facts.symptom for facts in own.failures), *(f.symptom.id for f in failures[len(recorded) :])]
        is_known = all(any(c.includes(id, f.harm) for c in deviations) for id, f in zip(ids, failures, strict=True))
    else:  # Its deviations were written for the harms of its own release.
        is_known = older_is_known(recorded[0], [cover.harm for cover in deviations if not cover.symptoms])
    return replace(result, failures=failures, outcome=Outcome.KNOWN_DEVIATION if is_known else Outcome.FAILED)


def _level_for(result: ScenarioResult, implements: Sequence[str] | None) -> Level:
    """Lowers the level if the requirement is about a method that the provider lacks. The run must say so too."""
    lacking = {words for method, words in _WITHOUT.items() if implements is not None and method not in implements}
    cited = result.grounds.requirements
    return Level.firmest(level_under(lacking & set(f.circumstances), result.level, cited) for f in result.failures)


def _with_attempts(result: ScenarioResult, own: ScenarioFacts, problems: Problems) -> ScenarioResult:
    """Adds the attempts of a repeated scenario, and checks that its test case does not hide a failed one."""
    outcome = outcome_of(attempt.result for attempt in own.attempts)
    if outcome not in (Outcome.PASSED, result.outcome) and not result.outcome.is_failure:
        message = f"{result.id} is shown as {result.outcome}, but by its attempts it is {outcome}."
        problems.add(Code.ATTACHMENT_INVALID, result.stream_line, message)
    return replace(result, attempts=own.attempts, outcome=outcome if outcome is Outcome.UNSTEADY else result.outcome)


def _deviations_by_id(envelope: Envelope, facts: RunFacts | None) -> dict[str, tuple[int, ...]]:
    """Maps each scenario to the deviations that name it. Only those that the envelope lists count."""
    positions = defaultdict(list)
    for position, deviation in enumerate(facts.deviations[: len(envelope.known_deviations or ())] if facts else ()):
        for id in set(deviation.ids):
            positions[id].append(position)
    return {id: tuple(found) for id, found in positions.items()}


def _lacked_flags(execution: Execution, facts: RunFacts | None, problems: Problems) -> bool:
    """Whether the scenario was not tested for lack of flags. It must use them, and have stopped at the gate."""
    if execution.facts is None or not (flags := execution.facts.body.missing_flags):
        return False
    scenario, steps = execution.scenario, execution.steps
    stopped = bool(steps) and steps[0].step is None and steps[0].status is Status.FAILED
    if not stopped or any(step.status is not Status.SKIPPED or step.observations for step in steps[1:]):
        objection = "it was not stopped at the gate"
    elif facts is None or not all(flag in facts.missing_flags for flag in flags):
        objection = "the run does not say that the backend lacks them"
    elif len(scenario.mentioned(flags)) < len(flags):
        objection = "it does not use them"
    else:
        return True
    message = f"{scenario.id} is said to be untested for lack of flags, but {objection}."
    problems.add(Code.ATTACHMENT_INVALID, execution.facts.line, message, may_be_newer=stopped)
    return False


def _lacked_a_witness(execution: Execution, problems: Problems) -> bool:
    """Whether the scenario was not tested for lack of a witness. It must have stopped once, with no failure."""
    if execution.facts is None or not (own := execution.facts.body).lacks_a_witness:
        return False
    failed = [step for step in execution.steps if step.status > Status.SKIPPED]
    is_stopped = len(failed) == 1 and (failed[0].message or "").startswith(NOT_TESTED_BECAUSE)
    if is_stopped and not (own.failures or own.symptoms):
        return True
    message = f"{execution.scenario.id} is said to be untested for lack of a witness, but its steps say otherwise."
    problems.add(Code.ATTACHMENT_INVALID, execution.facts.line, message, may_be_newer=len(failed) == 1)
    return False


def _missing_features(result: ScenarioResult, own: ScenarioFacts, facts: RunFacts | None) -> tuple[str, ...]:
    """Returns the features for whose lack the scenario did not run, as far as the run and its own steps bear that out.

    That is the reason even if a capability is undeclared, since declaring it would not have helped.
    """
    if not (facts and own.missing_features and result.outcome in (Outcome.NOT_TESTED, Outcome.DECLINED)):
        return ()
    # Only a direct call can leave a base context out. An extension's own steps may need anything.
    needed = features_needed(result.scenario).union(["direct"] * bool(facts.base_context_keys))
    lacked = (name for name in own.missing_features if name in facts.driver_lacks)
    return tuple(name for name in lacked if name in needed or result.scenario.is_extension)


def _outcome(status: Status, missing: tuple[str, ...], inexpressible: Mapping[str, str], not_tested: bool) -> Outcome:
    if status is Status.PASSED:
        return Outcome.PASSED
    if status <= Status.SKIPPED:  # Below PASSED is a scenario without steps, which examined nothing.
        if any(tag in inexpressible for tag in missing):
            return Outcome.INEXPRESSIBLE
        return Outcome.DECLINED if missing else Outcome.SKIPPED
    return Outcome.NOT_TESTED if not_tested else Outcome.FAILED
