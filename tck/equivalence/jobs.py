"""What a worker does for `tck capture` and `tck equivalence`: it puts each fixture's cases to one stack.

The cases go to the parent batch by batch, so that a crash loses only what was under way.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tck.core.answers import NO_ANSWER, Answer, Question, has_one_number_type
from tck.core.capabilities import Need
from tck.core.errors import AdoptionError, ProviderFault, SetupError
from tck.core.flags import Flag, FlagSet
from tck.core.observations import Context, Request
from tck.core.privacy import bounded_name, without_urls
from tck.core.redaction import Redactor
from tck.equivalence.cases import Reply, StackFacts, context_from, tabulated
from tck.equivalence.replies import Ask, Replies
from tck.files.documents import canonical_flags
from tck.providers.python.bulk import BulkEvaluator
from tck.worker.evaluator import Evaluator
from tck.worker.host import Host
from tck.worker.stack import Stack

# The positions of some cases in their fixture, and the reply to each.
Batch = tuple[Sequence[int], list[Reply]]

_FIRST_BATCH, _LARGEST_BATCH = 16, 2048
_SECONDS_FOR_A_BATCH = 0.25
_MAX_HANGS = 3

# Only a stack that evaluates JSONLogic says "yes". One that is given `rules` alone sees none, and says "no".
_PROBE = Flag(
    "provider-tck-targeting-probe",
    variants={"no": "no", "yes": "yes"},
    default_variant="no",
    targeting={"if": [{"<": [1, 2]}, "yes", "no"]},
)


class ObstacleError(Exception):
    """The rest of the fixture cannot be asked. `code` is one of OBSTACLES."""

    def __init__(self, code: str, cause: SetupError) -> None:
        super().__init__(code)
        self.code, self.cause = code, cause


class FixtureProbe:
    def __init__(self, host: Host, stack: Stack, flags: FlagSet | None, asks: Sequence[Ask]) -> None:
        self._watchdog, self._stack, self._flags, self._asks = host.watchdog, stack, flags, asks
        self._replies = Replies(flags, host.redactor, stack.base_context)
        self._evaluator = Evaluator(stack)
        self._hangs = 0

    def batches(self) -> Iterator[Batch]:
        """Raises ObstacleError, and what came before it is sound."""
        try:
            with _blaming("backend-failed"):
                self._seed()
            with _blaming("not-ready"):
                self._evaluator.start()
                unserved = self._unserved_flags()
            flags = [question.flag for question, _ in self._asks]
            left_out = [position for position, flag in enumerate(flags) if flag in unserved]
            yield left_out, [unserved[flags[position]] for position in left_out]
            with _blaming("backend-failed"):
                for positions in _batched([position for position, flag in enumerate(flags) if flag not in unserved]):
                    yield from self._ask(positions)
        finally:
            self._evaluator.stop()

    def _seed(self) -> None:
        control, flags = self._stack.control, self._flags
        if not control.is_managed:
            return
        if flags is None or Need.FLAGS not in control.abilities:
            canonical = canonical_flags()
            if flags is not None and any(canonical.get(key) != flag for key, flag in flags.items()):
                hint = "Use a backend that seeds the flags it is given, or load them yourself and use Unmanaged()."
                raise ObstacleError("cannot-seed", SetupError("The backend serves only the canonical flags.", hint))
            flags = canonical
        is_complex = any(flag.has_complex_targeting for flag in flags.values())
        control.seed(flags.with_flags([_PROBE]) if is_complex else flags)

    def _unserved_flags(self) -> dict[str, Reply]:
        control = self._stack.control
        unserved = dict.fromkeys(control.backend.missing_flags, Reply(obstacle="flag-not-served"))
        if _PROBE.key in control.flags:
            probe = Request(_PROBE.key, "string", "no", Context(_PROBE.key))
            [probed] = self._evaluator.ask(self._stack.harness.evaluate, [probe])
            if probed.value != "yes":
                complex_flags = (key for key, flag in control.flags.items() if flag.has_complex_targeting)
                unserved |= dict.fromkeys(complex_flags, Reply(obstacle="targeting-not-served"))
        return unserved

    def _ask(self, positions: Sequence[int]) -> Iterator[Batch]:
        """A hang takes its batch with it, so a new provider is then asked case by case, to find the one."""
        asks = [self._asks[position] for position in positions]
        try:
            answers = self._evaluator.ask(self._evaluate, asks)
        except ProviderFault as fault:
            self._stack.control.confirm()
            if len(positions) == 1:
                yield positions, [Reply(Answer(NO_ANSWER))]
                self._hangs += 1
            if self._hangs == _MAX_HANGS:
                raise ObstacleError("cut-short", SetupError(f"{fault}, in {_MAX_HANGS} cases.")) from None
            with _blaming("cut-short"):
                self._evaluator.stop()
                self._evaluator.start()
            if len(positions) > 1:
                yield from self._one_by_one(positions, fault)
        else:
            yield positions, self._replies.to(asks, answers)

    def _one_by_one(self, positions: Sequence[int], fault: ProviderFault) -> Iterator[Batch]:
        hangs = self._hangs
        for position in positions[:-1]:
            yield from self._ask([position])
        last = list(self._ask(positions[-1:]))
        if self._hangs == hangs:  # The last case is held back, or a provider that hung would pass.
            raise ObstacleError("cut-short", SetupError(f"{fault}. It did not happen again, so no case is to blame."))
        yield from last

    def _evaluate(self, asks: Sequence[Ask]) -> list[Answer]:
        harness = self._stack.harness
        if (live := harness.live_objects()) is None:
            return list(map(Answer.of, harness.evaluate([Request(*question, context) for question, context in asks])))
        bulk, seconds = BulkEvaluator(live[0]), self._stack.timeouts.call
        return self._watchdog.call(
            lambda: bulk.answers(asks), seconds, "An evaluation", since=lambda: bulk.progressed_at
        )


@contextlib.contextmanager
def _blaming(code: str) -> Iterator[None]:
    try:
        yield
    except AdoptionError:
        raise
    except (SetupError, ProviderFault) as error:
        raise ObstacleError(code, error if isinstance(error, SetupError) else SetupError(str(error))) from None


def _batched(positions: Sequence[int]) -> Iterator[Sequence[int]]:
    """Large enough for the watchdog to cost nothing, and small enough for a slow provider to show progress."""
    start, size = 0, _FIRST_BATCH
    while start < len(positions):
        began = time.monotonic()
        yield positions[start : start + size]
        start += size
        is_quick = time.monotonic() - began < _SECONDS_FOR_A_BATCH
        size = min(size * 2, _LARGEST_BATCH) if is_quick else max(size // 2, 1)


# Each may cost a whole time limit.
_MAX_FAILED_STARTS = 2


def check(host: Host) -> dict[str, str]:
    """The names of the target's adoptions, by variable. One that cannot be honoured is refused."""
    return {variable: _stack(host, variable).adoption.name for variable in host.adoptions}


def capture(host: Host, variable: str, fixtures: Sequence[Any]) -> None:
    """All that it learns goes to the parent as progress. A fixture that it never finishes is "not ready"."""
    stack = _stack(host, variable)
    try:
        with stack.opened():
            _capture_all(host, stack, fixtures)
    except AdoptionError:
        raise
    except SetupError as error:
        _warn(host, error)


def _stack(host: Host, variable: str) -> Stack:
    if (Stack, variable) not in host.memory:
        host.memory[Stack, variable] = Stack(host, host.adoptions[variable])
    stack: Stack = host.memory[Stack, variable]
    return stack


def _capture_all(host: Host, stack: Stack, fixtures: Sequence[Any]) -> None:
    failures: set[Any] = set()  # The error codes, and None for any answer that proves a backend.
    obstacles: list[str | None] = []
    for fixture in fixtures:
        name = fixture["name"]
        try:
            for positions, batch in _probe_for(host, stack, fixture).batches():
                if not failures:
                    host.progress({"stack": _facts(host, stack)})
                replies, picks = tabulated(batch)
                failures.update(reply.answer.backend_failure for reply in replies if reply.answer)
                encoded = [reply.to_json() for reply in replies]
                host.progress({"fixture": name, "positions": positions, "replies": encoded, "picks": picks})
            obstacles.append(None)
        except ObstacleError as obstacle:
            _warn(host, obstacle.cause, name)
            obstacles.append(obstacle.code)
        host.progress({"finished": name, "obstacle": obstacles[-1]})
        if obstacles == ["not-ready"] * _MAX_FAILED_STARTS:
            break
    if _reached_nothing(stack, failures):
        hint = "Check that the provider can reach its backend, and its credentials."
        _warn(host, SetupError(f"Every evaluation failed, with {' or '.join(sorted(failures))}.", hint))
        host.progress({"unreachable": True})


def _probe_for(host: Host, stack: Stack, fixture: Any) -> FixtureProbe:
    """`fixture` is what `Fixture.for_worker` gave."""
    questions = [Question(*question) for question in fixture["questions"]]
    contexts = [None if context is None else context_from(context) for context in fixture["contexts"]]
    picks = zip(fixture["questionPicks"], fixture["contextPicks"], strict=True)
    asks = [(questions[question], contexts[context]) for question, context in picks]
    return FixtureProbe(host, stack, fixture["flags"] and FlagSet.from_flagd(fixture["flags"]), asks)


def _reached_nothing(stack: Stack, failures: set[Any]) -> bool:
    """A provider with no initialisation is "ready" whatever its backend, and an unmanaged one has no health check."""
    all_failed = bool(failures) and None not in failures
    return failures == {"PROVIDER_NOT_READY"} or (all_failed and not stack.control.is_managed)


def _warn(host: Host, error: SetupError, fixture: str | None = None) -> None:
    """For the terminal only: it may hold raw exception text, which no capture does."""
    parts = {"message": f"{fixture}: {error.message}" if fixture else error.message}
    parts |= {"hint": error.hint or "", "detail": error.detail or ""}
    host.progress({"warning": {name: host.redactor.text(text) or None for name, text in parts.items()}})


def _facts(host: Host, stack: Stack) -> dict[str, Any]:
    def clean(text: str | None) -> str | None:
        return bounded_name(without_urls(Redactor(host.redactor.secrets).text(text))) if text else None

    runtime, identity = stack.harness.runtime(), stack.identity
    return StackFacts(
        stack.adoption.name,
        clean(identity.name),
        clean(identity.version),
        runtime.language,
        bounded_name(f"{runtime.sdk} {runtime.sdk_version}"),
        has_one_number_type(stack.inexpressible),
    ).to_json()
