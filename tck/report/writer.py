"""Writes a run's attempts as a stream of Cucumber Messages."""

from __future__ import annotations

import itertools
import platform
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

from tck.core.failure import Failure
from tck.core.harm import Harm
from tck.core.privacy import bounded_observation
from tck.core.version import VERSION
from tck.files.lines import LineWriter
from tck.report.attempt import Attempt, AttemptResult
from tck.report.protocol import (
    MESSAGES_VERSION,
    OBSERVATION_MEDIA_TYPE,
    RUN_MEDIA_TYPE,
    SCENARIO_MEDIA_TYPE,
    StepRecord,
)
from tck.report.storing import SHORT_TEXT, encoded

Json = dict[str, Any]

_HOOKS = {
    "gate": ("Capability gate and backend reset", "BEFORE_TEST_CASE"),
    "release": ("Release the provider", "AFTER_TEST_CASE"),
}
_HOOKS_SOURCE = "tck/conformance/scenario_run.py"
_RUN_ID = "run"
# The test case shows the first attempt that has the first of these results.
_SHOWN_FIRST = (
    AttemptResult.FAILED,
    AttemptResult.KNOWN,
    AttemptResult.NOT_TESTED,
    AttemptResult.PASSED,
    AttemptResult.EXCUSED,
)
# The other attempts share one line of the stream, so each keeps only the end of a long step.
_MAX_OBSERVATIONS_OF_A_STEP = 20
_STALLS = {
    "backend": "the backend stalled",
    "machine": "the machine stalled",
    "start-up": "the runtime was starting up",
}


@dataclass(frozen=True)
class Outline:
    """The part of a stream that is known before any scenario runs.

    `definitions` are the messages for the sources, the pickles and the step definitions. `cases` has, for each
    scenario, its `pickleId`, its `testSteps` without ids or hooks, and the `facts` with which its attachment starts.
    """

    definitions: Sequence[Json]
    cases: Sequence[Json]


def write_stream(
    file: TextIO,
    outline: Outline,
    attempts: Sequence[Sequence[tuple[Attempt, AttemptResult]]],
    began: int,
    run_facts: Mapping[str, Any] | None,
) -> None:
    """Writes the stream. `attempts` has a list for each case. Without `run_facts`, it is an unfinished stream."""
    write = LineWriter(file).write
    for message in _messages(outline, attempts, began, run_facts):
        write(message)


def _messages(
    outline: Outline,
    attempts: Sequence[Sequence[tuple[Attempt, AttemptResult]]],
    began: int,
    run_facts: Mapping[str, Any] | None,
) -> Iterator[Json]:
    ids = (f"m{number}" for number in itertools.count())  # Gherkin's own are bare numbers.
    run = {"testRunStartedId": _RUN_ID}
    yield {"meta": _meta()}
    yield from outline.definitions
    for id, (name, kind) in _HOOKS.items():
        yield {"hook": {"id": id, "name": name, "type": kind, "sourceReference": {"uri": _HOOKS_SOURCE}}}
    yield {"testRunStarted": {"id": _RUN_ID, "timestamp": _time(began)}}
    test_cases = []
    for case in outline.cases:
        steps = [{"id": next(ids), **step} for step in ({"hookId": "gate"}, *case["testSteps"], {"hookId": "release"})]
        test_cases.append({"id": next(ids), "pickleId": case["pickleId"], "testSteps": steps, **run})
        yield {"testCase": test_cases[-1]}
    success = True
    for case, test_case, own in zip(outline.cases, test_cases, attempts, strict=True):
        if own:
            shown, _ = min(own, key=lambda pair: (_SHOWN_FIRST.index(pair[1]), _harm(pair[0]).rank))
            success &= shown.failed_step is None
            yield from _execution(next(ids), test_case, shown, case["facts"] | _facts(shown, own))
    if run_facts is not None:
        yield _attachment(RUN_MEDIA_TYPE, run_facts, run)
        yield {"testRunFinished": {**run, "success": success, "timestamp": _time(time.time_ns())}}


def _harm(attempt: Attempt) -> Harm:
    return Harm.worst(failure.harm for failure in attempt.failures)


def _execution(id: str, test_case: Json, attempt: Attempt, facts: Json) -> Iterator[Json]:
    began, ended = _time(attempt.steps[0].began), _time(attempt.steps[-1].ended)
    yield {"testCaseStarted": {"id": id, "testCaseId": test_case["id"], "attempt": 0, "timestamp": began}}
    for test_step, step in zip(test_case["testSteps"], attempt.steps, strict=True):
        place = {"testCaseStartedId": id, "testStepId": test_step["id"]}
        yield {"testStepStarted": place | {"timestamp": _time(step.began)}}
        if test_step is test_case["testSteps"][-1]:
            yield _attachment(SCENARIO_MEDIA_TYPE, facts, place)
        for observation in step.observations:
            yield _attachment(OBSERVATION_MEDIA_TYPE, observation.to_json(), place)
        result = {"status": step.status.name, "duration": _time(max(0, step.ended - step.began))}
        result |= {"message": step.message} if step.message else {}
        yield {"testStepFinished": place | {"testStepResult": result, "timestamp": _time(step.ended)}}
    yield {"testCaseFinished": {"testCaseStartedId": id, "willBeRetried": False, "timestamp": ended}}


def _facts(shown: Attempt, attempts: Sequence[tuple[Attempt, AttemptResult]]) -> Json:
    """Returns the members of `ScenarioFacts` that come from the attempts."""
    facts = {**shown.facts, "lacksAWitness": shown.lacks_a_witness and not shown.failures}
    if worst := shown.failure:
        facts |= {
            "harm": worst.harm,
            "symptoms": [worst.text],
            "details": [worst.detail] * bool(worst.detail),
            "circumstances": worst.circumstances,
            "failures": list(map(_failure, shown.failures)),
        }
    if len(attempts) > 1:
        facts["attempts"] = [_attempt(attempt, result, is_shown=attempt is shown) for attempt, result in attempts]
        excused = (f for a, result in attempts if result is AttemptResult.EXCUSED for f in a.failures if f.is_excused)
        facts["repeatedBecause"] = next(map(_excuse, excused), None)
    return _present(facts)


def _attempt(attempt: Attempt, result: AttemptResult, *, is_shown: bool) -> Json:
    steps = [] if is_shown else list(map(_step, attempt.steps))
    failures = list(map(_failure, attempt.failures))
    return _present({"result": result, "message": attempt.message, "failures": failures, "steps": steps})


def _step(step: StepRecord) -> Json:
    kept = [bounded_observation(seen, SHORT_TEXT) for seen in step.observations[-_MAX_OBSERVATIONS_OF_A_STEP:]]
    return _present({"status": step.status.name, "observations": [seen.to_json() for seen in kept]})


def _failure(failure: Failure) -> Json:
    members = failure.to_json()
    if wait := members.pop("wait", None):
        members["seconds"] = round(wait["ended"] - wait["began"], 3)
        members["stalls"] = {source: round(seconds, 3) for source, seconds in wait["stalls"].items()}
    return members


def _excuse(failure: Failure) -> str:
    stall = failure.wait and failure.wait.stall
    return f"{_STALLS[stall[0]]} for {stall[1]:.1f} s" if stall else failure.text


def _present(members: Json) -> Json:
    return {name: member for name, member in members.items() if member}


def _attachment(media_type: str, body: Mapping[str, Any], place: Json) -> Json:
    return {"attachment": {"mediaType": media_type, "contentEncoding": "IDENTITY", "body": encoded(body), **place}}


def _time(nanoseconds: int) -> dict[str, int]:
    return {"seconds": nanoseconds // 10**9, "nanos": nanoseconds % 10**9}


def _meta() -> Json:
    return {
        "protocolVersion": MESSAGES_VERSION,
        "implementation": {"name": "provider-tck", "version": VERSION},
        "runtime": {"name": platform.python_implementation(), "version": platform.python_version()},
        "os": {"name": sys.platform},
        "cpu": {"name": platform.machine()},
    }
