"""Provides the state and the assertions that steps use."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from tck.backends.protocol import Fault
from tck.conformance.waits import Waits
from tck.conformance.witnesses import Witnesses
from tck.core import values
from tck.core.diagnosis import Demand, ScenarioSoFar, diagnose, expected_for
from tck.core.errors import Limit, OutOfReach, ProviderFault, ScenarioError
from tck.core.failure import Failure, Mismatch, call_raised, failure_of, most_harmful
from tck.core.flags import Flag, FlagSet
from tck.core.languages import inexpressible_answer
from tck.core.observations import Call, Context, Evaluation, Event, EventKind, Observation, Request
from tck.core.plausibility import implausibility
from tck.core.symptoms import Symptom
from tck.core.values import same, show
from tck.providers.harness import Tracking
from tck.report.phrases import demand_of
from tck.worker.debugger import now
from tck.worker.session import Record, Session, needed

T = TypeVar("T")


class WrongAnswers(ProviderFault):
    """Raised for evaluations that a step rejects. Their harm is worked out from the flags."""

    # Set if the flags may change between the answer and the report of its failure.
    diagnosis: Failure | None = None

    def __init__(self, mismatches: Sequence[tuple[Evaluation, Mismatch]]) -> None:
        super().__init__("\n".join(str(mismatch) for _, mismatch in mismatches))
        self.mismatches = mismatches


def expect(
    evaluation: Evaluation,
    holds: bool,
    expected: str,
    symptom: Symptom,
    subject: str = "",
    observed: str | None = None,
    place: str = "",
) -> None:
    """Fails the step unless `holds`. It always fails if an exception escaped from the evaluation.

    `symptom` is what the step objects to. `diagnose` replaces it if something worse is wrong with the answer. The harm
    comes from the answer too: with a right value it is `signal`, unless the symptom's harm is `wrong-value`.
    """
    if evaluation.raised or not holds:
        answer = observed if observed and not evaluation.raised and not evaluation.error_code else evaluation.answer
        said = str(evaluation.error_code or "no error") if symptom is Symptom.WRONG_ERROR_CODE else ""
        mismatch = Mismatch(str(evaluation.request), expected, answer, symptom, subject, said, evaluation.frames, place)
        raise WrongAnswers([(evaluation, mismatch)])


def expect_members(evaluation: Evaluation, structure: Any, wanted: dict[str, Any], name: str) -> None:
    """Fails the step unless the structure has the wanted members. It may have others too."""
    members = structure if isinstance(structure, dict) else {}
    wrong = {key: value for key, value in wanted.items() if key not in members or not same(members[key], value)}
    observed = f"{name} {show(structure)}" if structure else f"no {name} at all"
    expect(evaluation, not wrong, f"{name} {show(wrong or wanted)}", Symptom.DETAIL_WRONG, name, observed)


def parsed(text: str, type: str) -> Any:
    flag_type = next((known for known in values.FLAG_TYPES if known == type.lower()), None)
    if flag_type is None:
        raise ScenarioError(f"{type!r} is not Boolean, String, Integer, Float or Object.")
    try:
        return values.parse(text, flag_type)
    except ValueError as error:
        raise ScenarioError(f"{error}.") from None


class ScenarioState(Session):
    """The object `context.tck` in a step. Only `client`, `provider`, `endpoint` and `last` are public."""

    # The context that steps have built, and the evaluation that one has remembered.
    context: Context | None = None
    remembered: Evaluation | None = None
    tracked: Tracking | None = None
    # The sequence numbers of the events that came while a step initialised the provider again.
    reinitialisation: range | None = None
    waits = Waits()
    # Whether the latest wait ended in a timeout.
    has_timed_out = False
    # Whether the backend is dead, or answers with no values. An outage shows in `control.stopped`.
    has_broken_backend = False
    # Whether each answer is checked for plausibility, and the first wrong one, which fails the scenario at its end.
    checks_every_answer = False
    implausible: WrongAnswers | None = None
    # Whether a step has taken the context or its targeting key away on purpose.
    means_no_key = False
    base_context: Context | None = None
    _request: Request | None = None
    _was_built_in_an_outage = False

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self.seeded = self.control.flags
        self.circumstances: list[str] = []
        self.witnesses = Witnesses(self)
        self._earlier_flags: list[FlagSet] = []

    @property
    def client(self) -> Any:
        """The SDK's client, bound to the provider under test."""
        return self._live_objects()[0]

    @property
    def provider(self) -> Any:
        return self._live_objects()[1]

    @property
    def last(self) -> Observation | None:
        """The latest evaluation, event or call that one of the suite's steps observed."""
        return self.observations[-1] if self.observations else None

    @property
    def request(self) -> Request:
        """The chosen flag, with the context as it is now."""
        return replace(needed(self._request, "a flag"), context=self.context)

    @request.setter
    def request(self, request: Request) -> None:
        self._request = request

    @property
    def has_a_request(self) -> bool:
        return self._request is not None

    @property
    def event_count(self) -> int:
        return len(self.inbox.heard()) if self.has_a_provider else 0

    @property
    def is_running(self) -> bool:
        """Whether the provider was last told to start, and not to stop."""
        call = self.latest(Call, lambda call: call.name in ("initialize", "shutdown"))
        return self.has_a_provider and call is not None and call.name == "initialize"

    @property
    def evaluation(self) -> Evaluation:
        return needed(self.latest(Evaluation), "an evaluation")

    def latest(self, record: type[Record], where: Callable[[Record], bool] = lambda _: True) -> Record | None:
        return next((o for o in reversed(self.observations) if isinstance(o, record) and where(o)), None)

    def latest_call(self, name: str) -> Call:
        return needed(self.latest(Call, lambda call: call.name == name), f"a call of {name}")

    def record(self, observation: Record) -> Record:
        if isinstance(observation, Evaluation):
            self._require_carried(observation.request)
            self._check_plausibility(observation)
            if self._base_context_changed(observation.request) and not observation.incidental:
                self._ask_without_base_context(observation)
        return super().record(observation)

    def build(self, *, dead: bool = False, context: Context | None = None) -> None:
        self._was_built_in_an_outage = self._is_backend_failing
        super().build(dead=dead, context=context)
        self.witnesses.note_new_provider()

    @contextlib.contextmanager
    def interrupted(self) -> Iterator[None]:
        """Makes the evaluations and the shutdown inside it those of an interrupted caller."""
        self.circumstances.append("with an interrupted caller")
        self._harness.is_interrupted = True
        try:
            yield
        finally:
            self._harness.is_interrupted = False

    def record_if_implausible(self, answer: Evaluation) -> None:
        """Checks an answer that no step asserts on. There may be thousands, so only a wrong one is recorded."""
        if self._check_plausibility(seen := replace(answer, incidental=True)):
            self.observations.append(seen)

    def rely_on(self, event: Event) -> Event:
        """Records an event that the scenario's result depends on."""
        return self.record(event) if self.inbox.consume(event) else event

    def evaluate(self, request: Request | None = None) -> Evaluation:
        return self.record(self.harness.evaluate([request or self.request])[0])

    def wait(self, seconds: float, wait: Callable[[float], T], came: Callable[[T], bool]) -> T:
        """Calls `wait` with its time limit, and notes whether it timed out. Raises NoWitness for a slow poller."""
        began = now()
        result = wait(self.waits.limit(seconds))
        self.has_timed_out = not came(result)
        if self.has_timed_out:
            self.witnesses.require_a_request()
        else:
            self.waits.note(now() - began)
        return result

    def poll(
        self, ask: Callable[[], T], holds: Callable[[T], bool], share: float = 1, longest_pause: float = 0.05
    ) -> T:
        """Calls `ask` until its answer `holds` or that share of the event timeout is over. Returns the last answer."""

        def ask_for(seconds: float) -> T:
            deadline, pause = now() + seconds * share, 0.002
            while not holds(answer := ask()) and now() < deadline:
                if isinstance(answer, Evaluation):
                    self.record_if_implausible(answer)
                time.sleep(pause)
                pause = min(pause * 2, longest_pause)
            return answer

        return self.wait(self.timeouts.event, ask_for, holds)

    def await_event(self, kind: EventKind, seconds: float) -> Event:
        """Waits for the oldest unconsumed event of that kind, and records it. Fails the step if none comes."""
        event = self.wait(seconds, lambda limit: self.inbox.take(kind, limit), bool)
        if event is None:
            raise no_event_came(self, kind, seconds)
        return self.record(event)

    def flag(self, key: str | None = None) -> Flag:
        """Returns the chosen flag, or the one with this key, as the backend has it now."""
        key = self.request.flag if key is None else key
        if key not in self.control.flags:
            raise ScenarioError(f"The step needs the flag {key}, which the backend was not given.")
        return self.control.flags[key]

    def change_flags(self, flags: FlagSet) -> None:
        self.witnesses.note_news()
        self._earlier_flags.append(self.control.flags)
        self.control.change(flags)

    def start_provider(self, context: Context | None = None) -> None:
        """Builds and registers a provider, and fails the step if it cannot start."""
        recorded = len(self.observations)
        self.build(context=context)
        if (call := self.register()).raised and self.hold_seconds:
            # It may have timed out while it waited for the event that we held back.
            self._release_current()
            del self.observations[recorded:]
            self.hold_seconds = 0
            self.start_provider(context)
        elif call.raised:
            raise call_raised("initialise the provider", "it becomes ready", call)
        self._identity.can_start = True

    def prove_that_it_can_start(self) -> None:
        """Checks that the provider can start on a working backend. Otherwise a failed start would prove nothing."""
        if not self._identity.can_start:
            recorded = len(self.observations)
            self.start_provider()
            self._release()
            del self.observations[recorded:]

    def diagnose(self, fault: ProviderFault, step: str = "") -> Failure:
        """Converts a step's exception to a Failure. Of several wrong answers, it describes the most harmful."""
        if isinstance(fault, WrongAnswers) and fault.diagnosis:
            return fault.diagnosis
        found = failure_of(fault)
        if isinstance(fault, WrongAnswers):
            answers = [seen for seen in self.observations if isinstance(seen, Evaluation)]
            language, demand = self._language, demand_of(step) or Demand.DETAILS
            so_far = ScenarioSoFar(
                self.control.flags,
                self._earlier_flags,
                answers,
                self._is_backend_failing,
                language,
                demand,
                self._was_built_in_an_outage,
            )
            each = (diagnose(evaluation, so_far, failure_of(mismatch)) for evaluation, mismatch in fault.mismatches)
            found = most_harmful(each) or found
        return replace(found, circumstances=tuple(dict.fromkeys([*found.circumstances, *self.circumstances])))

    @property
    def _language(self) -> str:
        return self._harness.runtime().language

    @property
    def _is_backend_failing(self) -> bool:
        return self.has_broken_backend or self.control.stopped

    def _require_carried(self, request: Request) -> None:
        """Raises OutOfReach if the SDK cannot hold the answer, or the backend says that the provider's port cannot."""
        flag, is_left_out = (
            self.control.flags.get(request.flag),
            self.control.fault == Fault("omit-optional", member="value"),
        )
        if flag and (why := inexpressible_answer(self._language, flag, is_value_left_out=is_left_out)):
            raise OutOfReach(Limit.SDK, f"The SDK has no way to express {why}.")
        if not self._identity.ports:
            return
        if request.type == "integer" and self._language == "javascript":  # It has one number type.
            request = replace(request, type="float")
        in_bulk = self._harness.runtime().is_client_side
        if why := self.control.cannot_carry(request, self._identity.ports, in_bulk=in_bulk):
            raise OutOfReach(Limit.BACKEND, f"The backend cannot carry the question: {why.rstrip('.')}.")

    def _base_context_changed(self, request: Request) -> bool:
        """Whether the scenario means to ask without a context or a targeting key, and the base context added one."""
        base, own, flag = self.base_context, request.context, self.control.flags.get(request.flag)
        if base is None or (own is not None and (own.targeting_key is not None or base.targeting_key is None)):
            return False
        return self.means_no_key or request.style == "minimal" or bool(flag and flag.rules)

    def _ask_without_base_context(self, with_it: Evaluation) -> None:
        """Asks the provider directly, since the client would add it again. It may refuse, as it needs that context."""
        request = replace(with_it.request, via="provider", tamper=False)
        if with_it.request.via == "client" and request.context is None:
            request = replace(request, context=Context())  # The client never passes none.
        expected = expected_for(request, self.control.flags)
        if expected.is_error or not expected.is_met_by(with_it):
            return  # The step judges that answer.

        def holds(answer: Evaluation) -> bool:
            return bool(answer.error_code) or expected.is_met_by(answer)

        self._harness.adds_base_context = False
        try:
            # After a change, the answer for this context may come later than that for the other.
            share = 1 if self._earlier_flags else 0
            answer = self.poll(lambda: self.harness.evaluate([request])[0], holds, share)
        finally:
            self._harness.adds_base_context = True
        if self._harness.runtime().is_client_side:  # It would be left with a context that it may refuse.
            self.harness.evaluate([replace(with_it.request, tamper=False)])
        self.has_timed_out &= bool(share)
        self.observations.append(answer)
        expect(
            answer, holds(answer), f"{expected}, or an error code, without the base context", Symptom.MESSAGE_ON_SUCCESS
        )

    def _check_plausibility(self, answer: Evaluation) -> bool:
        """Returns True, and keeps the answer in `implausible`, if it is wrong and a second try is not.

        An answer that stays wrong is left to the scenarios that ask about it, so that one defect does not fail many.
        """
        if not self.checks_every_answer or self.implausible or not (expected := self._implausibility(answer)):
            return False
        if self._implausibility(self.harness.evaluate([replace(answer.request, tamper=False)])[0]):
            return False
        asked = str(answer.request)
        mismatch = Mismatch(asked, expected, answer.answer, Symptom.VALUE_UNEXPECTED, frames=answer.frames)
        self.implausible = WrongAnswers([(answer, mismatch)])
        self.implausible.diagnosis = self.diagnose(self.implausible)
        return True

    def _implausibility(self, answer: Evaluation) -> str | None:
        if self.has_broken_backend:
            return None
        was_shut_down = self.latest(Call, lambda call: call.name == "shutdown")
        is_undisturbed = self._started and not (was_shut_down or self.circumstances or self._earlier_flags)
        return implausibility(answer, [*self._earlier_flags, self.control.flags], is_undisturbed=is_undisturbed)

    def _live_objects(self) -> tuple[Any, Any]:
        objects = self.harness.live_objects()
        if objects is None:
            raise ScenarioError(
                "The client and the provider are in the driver's process, where a step cannot reach them.",
                "Use the suite's own steps, and read context.tck.last.",
            )
        return objects


class StepContext(Protocol):
    """behave's context, as the suite's steps use it."""

    tck: ScenarioState
    table: Any


def rows(context: StepContext, *header: str) -> list[dict[str, str]]:
    """Returns the rows of the step's table, which must have at least these columns."""
    table = context.table
    if table is None or not table.rows or not set(header) <= set(table.headings):
        raise ScenarioError(f"The step needs a table with the columns {', '.join(header)}, and a row.")
    return [dict(zip(table.headings, row.cells, strict=True)) for row in table.rows]


def is_flat(metadata: object) -> bool:
    if not isinstance(metadata, dict):
        return metadata is None
    return all(isinstance(value, (bool, str, int, float)) for value in metadata.values())


def no_event_came(state: ScenarioState, kind: EventKind, seconds: float) -> Mismatch:
    expected = f"a new {kind} event within {seconds:g} s"
    return Mismatch(None, expected, f"none came; {history(state)}", Symptom.EVENT_MISSING, kind)


def history(state: ScenarioState) -> str:
    """Lists the scenario's events so far, for a failure's message."""
    events = [event.kind + (" (from the SDK)" if event.source == "sdk" else "") for event in state.inbox.heard()]
    return f"the events were: {', '.join(events[:12])}{', …' * (len(events) > 12)}" if events else "no event at all"
