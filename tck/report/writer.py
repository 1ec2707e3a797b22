"""Writes Cucumber Messages as a run goes."""

from __future__ import annotations

import itertools
import json
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TextIO

from tck.core.errors import SetupError
from tck.core.observations import UNRECORDED, Call, Event, Observation
from tck.core.privacy import bounded_observation, redacted_observation
from tck.core.redaction import TOO_LONG, Opaque, Redactor
from tck.core.values import MAX_DEPTH
from tck.core.version import VERSION
from tck.files.lines import LineWriter
from tck.files.text import MEGABYTE, reason_of
from tck.report.protocol import (
    MESSAGES_VERSION,
    OBSERVATION_MEDIA_TYPE,
    RUN_MEDIA_TYPE,
    SCENARIO_MEDIA_TYPE,
    Status,
    StepRecord,
)
from tck.suite.definitions import BEHAVE_STEP_TYPES, PARAMETER_TYPES, Binding, Definitions
from tck.suite.parsing import FeatureFile

_HOOKS = {
    "gate": ("Capability gate and backend reset", "BEFORE_TEST_CASE"),
    "release": ("Release the provider", "AFTER_TEST_CASE"),
}
_MAX_MESSAGE = 8000
_MAX_MEMBER = MEGABYTE
# `tck verify` takes 256 MB. As a provider's records and messages pass each of these, less is kept of what follows.
_ROOM_FOR_LONG_TEXT, _ROOM_FOR_EVENTS, _ROOM_FOR_OBSERVATIONS = 32 * MEGABYTE, 64 * MEGABYTE, 160 * MEGABYTE
_SHORT_TEXT = 500
_ATTACHMENT_OVERHEAD = 200
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Recorder(Protocol):
    """Where a run's results go. The gate's comes at once, so that it is known where a worker died."""

    def start_case(self, pickle_id: str, gate: StepRecord) -> None: ...

    def finish_case(self, steps: Sequence[StepRecord], release: StepRecord, facts: Any) -> None: ...


@dataclass(frozen=True)
class _TestCase:
    """`step_ids` are those of the gate, the pickle's steps and the release, in that order."""

    id: str
    step_ids: Sequence[str]


class StreamWriter:
    """All that a provider said is redacted and bounded here. `own` are the words of the suite's flags."""

    def __init__(self, file: TextIO, redactor: Redactor, own: frozenset[Any]) -> None:
        self._file, self._lines, self._redactor, self._own = file, LineWriter(file), redactor, own
        # For text that is ours or the adopter's, which holds a word of the base context only by chance.
        self._secrets_only = Redactor(redactor.secrets)
        self._spent = 0
        self._ids = (f"m{number}" for number in itertools.count())  # Gherkin's own are bare numbers.
        self._run_id = next(self._ids)
        self._cases: dict[str, _TestCase] = {}
        self._success = True
        self._attempt = ""
        self._pending_steps: Iterator[str] = iter(())

    def begin(self, files: Sequence[FeatureFile], pickle_ids: set[str], definitions: Definitions, began: int) -> None:
        self._write("meta", _meta())
        pickles = []
        for file in files:
            chosen = [pickle for pickle in file.pickles if pickle["id"] in pickle_ids]
            if file.pickles and not chosen:
                continue
            self._write("source", {"uri": file.uri, "data": file.text, "mediaType": "text/x.cucumber.gherkin+plain"})
            self._write("gherkinDocument", file.document)
            for pickle in chosen:
                self._write("pickle", pickle)
            pickles += chosen
        definition_ids = self._write_glue(definitions)
        self._write("testRunStarted", {"id": self._run_id, "timestamp": _time(began)})
        for pickle in pickles:
            self._write_test_case(pickle, definitions, definition_ids)

    def start_case(self, pickle_id: str, gate: StepRecord) -> None:
        case = self._cases[pickle_id]
        self._attempt, self._pending_steps = next(self._ids), iter(case.step_ids)
        started = {"id": self._attempt, "testCaseId": case.id, "attempt": 0, "timestamp": _time(gate.began)}
        self._write("testCaseStarted", started)
        self._write_step(gate, self._secrets_only)
        self._flush()

    def finish_case(self, steps: Sequence[StepRecord], release: StepRecord, facts: Any) -> None:
        for step in steps:
            self._write_step(step, self._redactor)
        self._write_step(release, self._redactor, facts)
        finished = {"testCaseStartedId": self._attempt, "willBeRetried": False, "timestamp": _time(release.ended)}
        self._write("testCaseFinished", finished)
        self._flush()

    def end(self, facts: Any) -> None:
        """The run's facts come last, since only a running provider tells its name and package."""
        self._attach(RUN_MEDIA_TYPE, _encode(facts), {"testRunStartedId": self._run_id})
        finished = {"testRunStartedId": self._run_id, "success": self._success, "timestamp": _time(time.time_ns())}
        self._write("testRunFinished", finished)
        self._flush()

    def _write_step(self, step: StepRecord, redactor: Redactor, facts: Any = None) -> None:
        place = {"testCaseStartedId": self._attempt, "testStepId": next(self._pending_steps)}
        self._write("testStepStarted", place | {"timestamp": _time(step.began)})
        if facts is not None:
            if "symptoms" in facts:  # They may quote the provider.
                facts = facts | {"symptoms": [redactor.shortened(text, _SHORT_TEXT) for text in facts["symptoms"]]}
            self._attach(SCENARIO_MEDIA_TYPE, _encode(facts), place)
        has_left_out = False
        for observation in step.observations:
            if self._spent <= (_ROOM_FOR_EVENTS if isinstance(observation, Event) else _ROOM_FOR_OBSERVATIONS):
                self._attach(OBSERVATION_MEDIA_TYPE, self._encoded(observation), place)
            else:
                has_left_out |= not observation.incidental
        if has_left_out:
            self._attach(OBSERVATION_MEDIA_TYPE, _encode(Call(UNRECORDED, Opaque("list", TOO_LONG)).to_json()), place)
        result: dict[str, Any] = {"status": step.status.name, "duration": _time(max(0, step.ended - step.began))}
        if step.message:
            result["message"] = redactor.shortened(step.message, self._limit(_MAX_MESSAGE))
            self._spent += len(_encode(result["message"]))
        self._success &= step.status <= Status.SKIPPED
        self._write("testStepFinished", place | {"testStepResult": result, "timestamp": _time(step.ended)})

    def _encoded(self, observation: Observation) -> str:
        body = _encode(observation.to_json())
        if self._redactor.may_change(body):
            observation = redacted_observation(observation, self._redactor, self._own)
            body = _encode(observation.to_json())
        limit = self._limit(_MAX_MEMBER)
        if len(body) > limit or body.count("{") + body.count("[") > MAX_DEPTH:
            body = _encode(bounded_observation(observation, limit).to_json())
        self._spent += len(body) + body.count('"') + body.count("\\") + _ATTACHMENT_OVERHEAD
        return body

    def _limit(self, usual: int) -> int:
        return usual if self._spent <= _ROOM_FOR_LONG_TEXT else _SHORT_TEXT

    def _write_glue(self, definitions: Definitions) -> dict[object, str]:
        for name, words in PARAMETER_TYPES.items():
            flags = {"preferForRegularExpressionMatch": False, "useForSnippets": True}
            self._write(
                "parameterType", {"id": next(self._ids), "name": name, "regularExpressions": ["|".join(words)], **flags}
            )
        ids: dict[object, str] = {definition: next(self._ids) for definition in definitions.all}
        for definition in definitions.all:
            source, kind = definition.expression
            reference = {"uri": definition.uri, "location": {"line": definition.line}}
            pattern = {"source": self._secrets_only.text(source), "type": kind}
            self._write("stepDefinition", {"id": ids[definition], "pattern": pattern, "sourceReference": reference})
        for id, (name, kind) in _HOOKS.items():
            self._write(
                "hook", {"id": id, "name": name, "type": kind, "sourceReference": {"uri": "tck/conformance/cases.py"}}
            )
        return ids

    def _write_test_case(self, pickle: Any, definitions: Definitions, definition_ids: dict[object, str]) -> None:
        steps: list[dict[str, Any]] = [{"id": next(self._ids), "hookId": "gate"}]
        for step in pickle["steps"]:
            [binding] = definitions.bindings(step["text"], BEHAVE_STEP_TYPES[step["type"]])
            steps.append(
                {
                    "id": next(self._ids),
                    "pickleStepId": step["id"],
                    "stepDefinitionIds": [definition_ids[binding.definition]],
                    "stepMatchArgumentsLists": [{"stepMatchArguments": _matched_groups(binding)}],
                }
            )
        steps.append({"id": next(self._ids), "hookId": "release"})
        case = self._cases[pickle["id"]] = _TestCase(next(self._ids), [step["id"] for step in steps])
        self._write(
            "testCase", {"id": case.id, "pickleId": pickle["id"], "testSteps": steps, "testRunStartedId": self._run_id}
        )

    def _attach(self, media_type: str, body: str, place: dict[str, Any]) -> None:
        self._write("attachment", {"mediaType": media_type, "contentEncoding": "IDENTITY", "body": body, **place})

    def _write(self, kind: str, message: Any) -> None:
        try:
            self._lines.write({kind: message})
        except OSError as error:
            raise cannot_write(self._file.name, error) from None

    def _flush(self) -> None:
        try:
            self._file.flush()
        except OSError as error:
            raise cannot_write(self._file.name, error) from None


def cannot_write(stream: str, error: OSError) -> SetupError:
    return SetupError(f"Cannot write the results in {Path(stream).parent}: {reason_of(error)}.")


def _time(nanoseconds: int) -> dict[str, int]:
    return {"seconds": nanoseconds // 10**9, "nanos": nanoseconds % 10**9}


def _meta() -> dict[str, Any]:
    return {
        "protocolVersion": MESSAGES_VERSION,
        "implementation": {"name": "provider-tck", "version": VERSION},
        "runtime": {"name": platform.python_implementation(), "version": platform.python_version()},
        "os": {"name": sys.platform},
        "cpu": {"name": platform.machine()},
    }


def _matched_groups(binding: Binding) -> list[Any]:
    found = (argument for argument in binding.arguments if argument.original is not None and argument.start >= 0)
    return [{"group": {"start": a.start, "value": a.original, "children": []}} for a in found]
