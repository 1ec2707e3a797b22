"""Reads and validates a stream's messages in one pass, and indexes them by id."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from tck.core.observations import Observation
from tck.core.values import show
from tck.files.models import first_error
from tck.report.attachments import OUR_MEDIA_TYPES, RunFacts, ScenarioFacts, UnknownContent, read_attachment
from tck.report.messages import VALIDATORS
from tck.report.problems import Code, Problems
from tck.report.protocol import Status
from tck.suite.scenarios import plain_uri

OUR_TOOL = "provider-tck"

_STATUSES = dict(Status.__members__)


class Message(NamedTuple):
    """What a message holds, with its line in the stream."""

    line: int
    body: Any


@dataclass(slots=True)
class RecordedResult:
    """The result of a step or a hook."""

    line: int
    status: Status
    message: str | None
    seconds: float


@dataclass(slots=True)
class StartedCase:
    """What happened after one `testCaseStarted`. `mentioned` has the first line that names each test step."""

    line: int
    case_id: str
    is_retry: bool
    finished: bool = False
    mentioned: dict[str, int] = field(default_factory=dict)
    results: dict[str, RecordedResult] = field(default_factory=dict)
    observations: dict[str, list[Observation]] = field(default_factory=dict)
    facts: Message | None = None
    will_be_retried: bool = False


class Stream:
    """A stream's messages: sources and documents by their plain uri, and the rest by id.

    Definitions may come in any order, so `Accounts` checks the references to them afterwards.
    It `is_ours` if it says that we wrote it, or has any of our attachments.
    """

    def __init__(self, messages: Iterable[tuple[int, Any]], problems: Problems) -> None:
        self.problems = problems
        self.version: str | None = None
        self.is_ours = False
        self.sources: dict[str, Message] = {}
        self.documents: dict[str, Message] = {}
        self.pickles: dict[str, Message] = {}
        self.step_definitions: dict[str, Message] = {}
        self.hooks: dict[str, Message] = {}
        self.cases: dict[str, Message] = {}
        self.attempts: dict[str, StartedCase] = {}
        self.run_hooks: dict[str, Message] = {}
        self.run_hook_results: dict[str, RecordedResult] = {}
        self.run_references: dict[str, int] = {}
        self.started: Message | None = None
        self.finished: Message | None = None
        self.facts: Message | None = None
        self.last_line = 1
        # Most scenarios open alike, and one about concurrency asks the same question many times.
        self._read_attachment = functools.lru_cache(maxsize=1024)(read_attachment)
        self._read(messages)

    def _read(self, messages: Iterable[tuple[int, Any]]) -> None:
        handlers = {
            "meta": self._meta,
            "source": lambda line, body: self._define(self.sources, plain_uri(body["uri"]), line, body),
            "gherkinDocument": lambda line, body: self._define(self.documents, plain_uri(body["uri"]), line, body),
            "pickle": lambda line, body: self._define(self.pickles, body["id"], line, body),
            "stepDefinition": lambda line, body: self._define(self.step_definitions, body["id"], line, body),
            "hook": lambda line, body: self._define(self.hooks, body["id"], line, body),
            "testCase": lambda line, body: self._define(self.cases, body["id"], line, body),
            "testRunStarted": self._run_started,
            "testRunHookStarted": lambda line, body: self._define(self.run_hooks, body["id"], line, body),
            "testRunHookFinished": self._run_hook_finished,
            "testCaseStarted": self._case_started,
            "testStepStarted": self._attempt_of,
            "attachment": self._attachment,
            "externalAttachment": self._attempt_of,
            "testStepFinished": self._step_finished,
            "testCaseFinished": self._case_finished,
            "testRunFinished": self._run_finished,
        }
        for line, message in messages:
            self.last_line = line
            if type(message) is not dict or not message:
                self.problems.add(Code.NOT_ONE_MESSAGE, line, f"The line holds {show(message, 40)}, not a message.")
                continue
            for kind in message if len(message) == 1 else self._kinds_in(line, message):
                if kind not in handlers:
                    continue
                try:
                    body = VALIDATORS[kind](message[kind])
                except ValidationError as error:
                    self.problems.add(Code.MESSAGE_INVALID, line, f"{first_error(error, kind)}.")
                    continue
                if run_id := body.get("testRunStartedId"):
                    self.run_references.setdefault(run_id, line)
                handlers[kind](line, body)

    def _kinds_in(self, line: int, message: dict[str, Any]) -> list[str]:
        kinds = [kind for kind, body in message.items() if kind in VALIDATORS and body is not None]
        if len(kinds) > 1:
            self.problems.add(Code.NOT_ONE_MESSAGE, line, f"The line holds several messages: {', '.join(kinds)}.")
        return kinds

    def _define(self, known: dict[str, Message], key: str, line: int, body: Any) -> None:
        if key in known:
            self._duplicate(key, line, known[key].line)
        else:
            known[key] = Message(line, body)

    def _duplicate(self, key: str, line: int, first_line: int) -> None:
        self.problems.add(Code.DUPLICATE_ID, line, f"{show(key)} was already defined on line {first_line}.")

    def _meta(self, line: int, body: Any) -> None:
        self.version = body.get("protocolVersion")
        self.is_ours |= (body.get("implementation") or {}).get("name") == OUR_TOOL

    def _run_started(self, line: int, body: Any) -> None:
        if self.started:
            self.problems.add(Code.RUN_REPEATED, line, f"The run already started on line {self.started.line}.")
        else:
            self.started = Message(line, body)

    def _run_finished(self, line: int, body: Any) -> None:
        if self.finished:
            self.problems.add(Code.RUN_REPEATED, line, f"The run already finished on line {self.finished.line}.")
        else:
            self.finished = Message(line, body)

    def _run_hook_finished(self, line: int, body: Any) -> None:
        if (id := body["testRunHookStartedId"]) in self.run_hooks:
            self._record(self.run_hook_results, id, line, body["result"])
        else:
            self.problems.add(Code.DANGLING_REFERENCE, line, f"No run hook {show(id)} started before this line.")

    def _case_started(self, line: int, body: Any) -> None:
        if earlier := self.attempts.get(body["id"]):
            self._duplicate(body["id"], line, earlier.line)
        else:
            self.attempts[body["id"]] = StartedCase(line, body["testCaseId"], bool(body.get("attempt")))

    def _attempt_of(self, line: int, body: Any) -> StartedCase | None:
        if (id := body.get("testCaseStartedId")) is None:
            return None
        if (attempt := self.attempts.get(id)) is None:
            self.problems.add(Code.DANGLING_REFERENCE, line, f"No test case started as {show(id)} before this line.")
        elif (step_id := body.get("testStepId")) is not None:
            attempt.mentioned.setdefault(step_id, line)
        return attempt

    def _step_finished(self, line: int, body: Any) -> None:
        if attempt := self._attempt_of(line, body):
            if attempt.finished:
                self.problems.add(Code.OUT_OF_ORDER, line, "A step finishes after its test case did.")
            self._record(attempt.results, body["testStepId"], line, body["testStepResult"])

    def _record(self, results: dict[str, RecordedResult], id: str, line: int, result: Any) -> None:
        status = _STATUSES[result["status"]]
        if earlier := results.get(id):
            self.problems.add(Code.RESULT_REPEATED, line, f"This step already has a result on line {earlier.line}.")
            if earlier.status >= status:
                return
        duration = result.get("duration") or {}
        seconds = duration.get("seconds", 0.0) + duration.get("nanos", 0.0) / 1e9
        message = result.get("message") or (result.get("exception") or {}).get("message")
        results[id] = RecordedResult(line, status, message, max(seconds, 0.0))

    def _case_finished(self, line: int, body: Any) -> None:
        if attempt := self._attempt_of(line, body):
            if attempt.finished:
                self.problems.add(Code.CASE_REPEATED, line, f"The test case of line {attempt.line} finishes twice.")
            if self.finished:
                self.problems.add(Code.OUT_OF_ORDER, line, "A test case finishes after the run did.")
            attempt.finished, attempt.will_be_retried = True, bool(body.get("willBeRetried"))

    def _attachment(self, line: int, body: Any) -> None:
        attempt = self._attempt_of(line, body)
        if body.get("mediaType") not in OUR_MEDIA_TYPES or (body.get("testCaseStartedId") and not attempt):
            return
        self.is_ours = True
        try:
            content = self._read_attachment(body["mediaType"], body.get("contentEncoding"), body.get("body") or "")
            self._keep(line, content, attempt, body.get("testStepId"))
        except ValueError as error:
            message = f"The attachment {body['mediaType']} is unusable: {error}."
            self.problems.add(Code.ATTACHMENT_INVALID, line, message, may_be_newer=isinstance(error, UnknownContent))

    def _keep(
        self,
        line: int,
        content: RunFacts | ScenarioFacts | Observation,
        attempt: StartedCase | None,
        step_id: str | None,
    ) -> None:
        if isinstance(content, RunFacts):
            if self.facts:
                raise ValueError(f"the run already has one on line {self.facts.line}")
            self.facts = Message(line, content)
        elif attempt is None or step_id is None:
            raise ValueError("it belongs to no step")
        elif not isinstance(content, ScenarioFacts):
            attempt.observations.setdefault(step_id, []).append(content)
        elif attempt.facts:
            raise ValueError(f"the scenario already has one on line {attempt.facts.line}")
        else:
            attempt.facts = Message(line, content)
