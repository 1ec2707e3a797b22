"""Writes Cucumber Messages as a run goes."""

from __future__ import annotations

import contextlib
import itertools
import json
import platform
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from tck.core.errors import SetupError
from tck.core.observations import UNRECORDED, Call, Event, Observation
from tck.core.opaque import TOO_LONG, Opaque
from tck.core.privacy import bounded_observation, redacted_observation
from tck.core.redaction import Redactor
from tck.core.values import MAX_DEPTH
from tck.core.version import VERSION
from tck.files.lines import LineWriter
from tck.files.text import MEGABYTE, reason_of
from tck.report.protocol import MESSAGES_VERSION, OBSERVATION_MEDIA_TYPE, RUN_MEDIA_TYPE, SCENARIO_MEDIA_TYPE, Status
from tck.suite.definitions import BEHAVE_STEP_TYPES, PARAMETER_TYPES, Binding, Definitions
from tck.suite.parsing import FeatureFile


class Recorder(Protocol):
    """A case's steps are the gate, the scenario's own steps and the release, in that order."""

    def start_case(self, pickle_id: str) -> None: ...

    def hold(self) -> None:
        """Keep back what follows, until the case is finished."""

    def discard_held(self) -> None:
        """Go back to where `hold` was called."""

    def start_step(self) -> None: ...

    def describe_scenario(self, facts: Any) -> None: ...

    def observe(self, observation: Observation) -> None: ...

    def finish_step(self, status: Status, message: str | None = None) -> None: ...

    def finish_case(self) -> None: ...

    def flush(self) -> None: ...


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


@dataclass(frozen=True)
class PlannedCase:
    """`step_ids` are those of the gate, the pickle's steps and the release, in that order."""

    id: str
    step_ids: Sequence[str]


class StreamWriter:
    """All that a provider said is redacted and bounded here. `own` are the words of the suite's flags."""

    def __init__(self, path: Path, redactor: Redactor, own: frozenset[Any]) -> None:
        self._path, self._redactor, self._own = path, redactor, own
        # For text that is ours or the adopter's, which holds a word of the base context only by chance.
        self._secrets_only = Redactor(redactor.secrets)
        self._spent = 0
        self._is_in_gate = self._has_left_out = False
        self._ids = (f"m{number}" for number in itertools.count())  # Gherkin's own are bare numbers.
        self._run_id = next(self._ids)
        self._cases: dict[str, PlannedCase] = {}
        self._success = True
        self._held: list[tuple[str, Any]] | None = None
        self._attempt = self._step = ""
        self._step_began = 0
        self._pending_steps: Iterator[str] = iter(())
        with self._writing():
            self._file = path.open("w", encoding="utf-8", newline="\n")
        self._lines = LineWriter(self._file)

    def close(self) -> None:
        with self._writing():
            self._file.close()

    def begin(self, files: Sequence[FeatureFile], pickle_ids: set[str], definitions: Definitions, facts: Any) -> None:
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
        self._write("testRunStarted", {"id": self._run_id, "timestamp": _time(time.time_ns())})
        self._attach(RUN_MEDIA_TYPE, _encode(facts), {"testRunStartedId": self._run_id})
        for pickle in pickles:
            self._write_test_case(pickle, definitions, definition_ids)

    def start_case(self, pickle_id: str) -> None:
        case = self._cases[pickle_id]
        self._attempt, self._pending_steps = next(self._ids), iter(case.step_ids)
        started = {"id": self._attempt, "testCaseId": case.id, "attempt": 0, "timestamp": _time(time.time_ns())}
        self._write("testCaseStarted", started)
        self._is_in_gate = True

    def hold(self) -> None:
        self._at_hold = list(self._pending_steps), self._success
        self.discard_held()

    def discard_held(self) -> None:
        self._held = []
        self._pending_steps, self._success = iter(self._at_hold[0]), self._at_hold[1]

    def start_step(self) -> None:
        self._step, self._step_began = next(self._pending_steps), time.time_ns()
        self._write("testStepStarted", self._in_step() | {"timestamp": _time(self._step_began)})

    def describe_scenario(self, facts: Any) -> None:
        self._attach(SCENARIO_MEDIA_TYPE, _encode(facts), self._in_step())

    def observe(self, observation: Observation) -> None:
        if self._spent > (_ROOM_FOR_EVENTS if isinstance(observation, Event) else _ROOM_FOR_OBSERVATIONS):
            self._has_left_out |= not observation.incidental
            return
        body = _encode(observation.to_json())
        if self._redactor.may_change(body):
            observation = redacted_observation(observation, self._redactor, self._own)
            body = _encode(observation.to_json())
        limit = self._limit(_MAX_MEMBER)
        if len(body) > limit or body.count("{") + body.count("[") > MAX_DEPTH:
            body = _encode(bounded_observation(observation, limit).to_json())
        self._spent += len(body) + body.count('"') + body.count("\\") + _ATTACHMENT_OVERHEAD
        self._attach(OBSERVATION_MEDIA_TYPE, body, self._in_step())

    def finish_step(self, status: Status, message: str | None = None) -> None:
        if self._has_left_out:
            rest = Call(UNRECORDED, Opaque("list", TOO_LONG))
            self._attach(OBSERVATION_MEDIA_TYPE, _encode(rest.to_json()), self._in_step())
        now = time.time_ns()
        result: dict[str, Any] = {"status": status.name, "duration": _time(max(0, now - self._step_began))}
        if message:
            redactor = self._secrets_only if self._is_in_gate else self._redactor
            result["message"] = message = redactor.shortened(message, self._limit(_MAX_MESSAGE))
            self._spent += len(_encode(message))
        self._is_in_gate = self._has_left_out = False
        self._success &= status <= Status.SKIPPED
        self._write("testStepFinished", self._in_step() | {"testStepResult": result, "timestamp": _time(now)})

    def finish_case(self) -> None:
        held, self._held = self._held, None
        for kind, message in held or ():
            self._write(kind, message)
        finished = {"testCaseStartedId": self._attempt, "willBeRetried": False, "timestamp": _time(time.time_ns())}
        self._write("testCaseFinished", finished)

    def end(self) -> None:
        finished = {"testRunStartedId": self._run_id, "success": self._success, "timestamp": _time(time.time_ns())}
        self._write("testRunFinished", finished)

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
        case = self._cases[pickle["id"]] = PlannedCase(next(self._ids), [step["id"] for step in steps])
        self._write(
            "testCase", {"id": case.id, "pickleId": pickle["id"], "testSteps": steps, "testRunStartedId": self._run_id}
        )

    def _in_step(self) -> dict[str, Any]:
        return {"testCaseStartedId": self._attempt, "testStepId": self._step}

    def _attach(self, media_type: str, body: str, place: dict[str, Any]) -> None:
        self._write("attachment", {"mediaType": media_type, "contentEncoding": "IDENTITY", "body": body, **place})

    def _write(self, kind: str, message: Any) -> None:
        if self._held is not None:
            self._held.append((kind, message))
            return
        try:
            self._lines.write({kind: message})
        except OSError as error:
            raise self._cannot_write(error) from None

    def flush(self) -> None:
        with self._writing():
            self._file.flush()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._cannot_write(error) from None

    def _cannot_write(self, error: OSError) -> SetupError:
        return SetupError(f"Cannot write the results in {self._path.parent}: {reason_of(error)}.")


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
