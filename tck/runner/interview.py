"""Puts one fixture's cases to one stack."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tck.model.answers import ANSWERED, NO_ANSWER, Answer
from tck.model.capabilities import Need
from tck.model.captures import CapturedCase
from tck.model.errors import AdoptionError, ProviderFault, SetupError
from tck.model.fixtures import Case, Fixture
from tck.model.flags import Flag, FlagSet
from tck.model.observations import Context, Evaluation, Request
from tck.model.privacy import Veil, leaves
from tck.model.values import same
from tck.runner.stack import Stack
from tck.session.session import Session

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
_VAGUE_REASONS = (None, "DEFAULT", "ERROR", "UNKNOWN")
_NO_VARIANT = (None, "", "Passed in default")  # The last is that of the SDKs' no-op provider.


class Obstacle(Exception):
    """The rest of the fixture cannot be asked. `code` is one of OBSTACLES."""

    def __init__(self, code: str, cause: SetupError) -> None:
        super().__init__(code)
        self.code, self.cause = code, cause


class Interview:
    def __init__(self, stack: Stack, fixture: Fixture, veil: Veil) -> None:
        self._stack, self._fixture, self._veil = stack, fixture, veil
        self._session: Session | None = None
        self._hangs = 0
        self._own_words = {key: _words_of(flag) for key, flag in (fixture.flags or {}).items()}

    def answers(self) -> Iterator[list[CapturedCase]]:
        """Batch by batch. Raises Obstacle, and what came before it is sound."""
        try:
            with _blaming("not-ready"):
                self._seed()
                self._start()
                unserved = self._unserved_flags()
            cases = self._fixture.cases
            yield [CapturedCase(c.id, c.flag, c.digest, obstacle=unserved[c.flag]) for c in cases if c.flag in unserved]
            with _blaming("backend-failed"):
                for batch in _batches([case for case in cases if case.flag not in unserved]):
                    for captured in self._ask(batch):
                        if any(case.answer and case.answer.backend_failure for case in captured):
                            self._stack.control.confirm()
                        yield captured
        finally:
            self._stop()

    def _seed(self) -> None:
        control, flags = self._stack.control, self._fixture.flags
        if not control.backend._is_managed:
            return
        if flags is None or Need.FLAGS not in control.abilities:
            canonical = _canonical_flags()
            if flags is not None and any(canonical.get(key) != flag for key, flag in flags.items()):
                hint = "Use a backend that seeds the flags it is given, or load them yourself and use Unmanaged()."
                raise Obstacle("cannot-seed", SetupError("The backend serves only the canonical flags.", hint))
            flags = canonical
        is_complex = any(flag.has_complex_targeting for flag in flags.values())
        control.seed(flags.with_flags([_PROBE]) if is_complex else flags)

    def _start(self) -> None:
        session = self._session = self._stack.session()
        session.build()
        if raised := session.register().raised:
            raise SetupError(f"The provider's initialisation raised {raised}")
        seconds = self._stack.timeouts.ready
        deadline = time.monotonic() + seconds
        while (status := session.subject.status()) != "ready":
            if status == "fatal" or time.monotonic() > deadline:
                raise SetupError(f"The provider is {status}, and was not ready within {seconds:g} s.")
            time.sleep(0.01)

    def _stop(self) -> None:
        session, self._session = self._session, None
        # How a provider shuts down is a question for `tck run`.
        with contextlib.suppress(ProviderFault):
            if session:
                session.finish()

    def _unserved_flags(self) -> dict[str, str]:
        control = self._stack.control
        unserved = dict.fromkeys(control.backend.missing_flags, "flag-not-served")
        if _PROBE.key in control.flags:
            [probed] = self._stack.subject.evaluate([Request(_PROBE.key, "string", "no", Context(_PROBE.key))])
            if probed.value != "yes":
                complex_flags = (key for key, flag in control.flags.items() if flag.has_complex_targeting)
                unserved |= dict.fromkeys(complex_flags, "targeting-not-served")
        return unserved

    def _ask(self, batch: Sequence[Case]) -> Iterator[list[CapturedCase]]:
        """A hang takes its batch with it, so a new provider is then asked case by case, to find the one."""
        try:
            evaluations = self._stack.subject.evaluate([Request(c.flag, c.type, c.default, c.context) for c in batch])
        except ProviderFault as fault:
            if len(batch) == 1:
                yield [CapturedCase(batch[0].id, batch[0].flag, batch[0].digest, Answer(NO_ANSWER))]
                self._hangs += 1
            if self._hangs == _MAX_HANGS:
                raise Obstacle("cut-short", SetupError(f"{fault}, in {_MAX_HANGS} cases.")) from None
            with _blaming("cut-short"):
                self._stop()
                self._start()
            for case in batch if len(batch) > 1 else ():
                yield from self._ask([case])
        else:
            yield list(map(self._captured, batch, evaluations))

    def _captured(self, case: Case, evaluation: Evaluation) -> CapturedCase:
        answer = Answer.of(evaluation)
        context = case.context.flat() if case.context else {}
        veiled = self._veil.over(answer, context, self._own_words.get(case.flag, ()))
        return CapturedCase(case.id, case.flag, case.digest, veiled, _is_resolved(answer, case.default))


@contextlib.contextmanager
def _blaming(code: str) -> Iterator[None]:
    try:
        yield
    except AdoptionError:
        raise
    except (SetupError, ProviderFault) as error:
        raise Obstacle(code, error if isinstance(error, SetupError) else SetupError(str(error))) from None


def _batches(cases: Sequence[Case]) -> Iterator[Sequence[Case]]:
    """Large enough for the watchdog to cost nothing, and small enough for a slow provider to show progress."""
    start, size = 0, _FIRST_BATCH
    while start < len(cases):
        began = time.monotonic()
        yield cases[start : start + size]
        start += size
        is_quick = time.monotonic() - began < _SECONDS_FOR_A_BATCH
        size = min(size * 2, _LARGEST_BATCH) if is_quick else max(size // 2, 1)


def _is_resolved(answer: Answer, default: Any) -> bool:
    """Some providers give the code default for a flag that they do not have, and report no error."""
    if answer.outcome != ANSWERED or answer.error_code is not None:
        return False
    return answer.reason not in _VAGUE_REASONS or answer.variant not in _NO_VARIANT or not same(answer.value, default)


def _words_of(flag: Flag) -> frozenset[Any]:
    variants = flag.variants
    return frozenset([*variants, *(word for part in (variants, flag.metadata) for _, word in leaves(part))])


def _canonical_flags() -> FlagSet:
    from tck.suite.loading import load_suite

    return load_suite("core").flags
