"""Evaluates the fixtures with one stack in a worker, for `tck capture` and `tck equivalence`.

Replies are sent to the parent batch by batch, so that a crash loses only one batch.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from tck.backends import Embedded
from tck.core.answers import NO_ANSWER, Answer, FlagQuestion, has_one_number_type
from tck.core.capabilities import Need
from tck.core.errors import AdoptionError, ProviderFault, SetupError
from tck.core.flags import Flag, FlagSet
from tck.core.observations import Context
from tck.core.privacy import bounded_name, comparable, foreign_words, without_urls, words_of
from tck.core.redaction import Redactor, leaves
from tck.equivalence.cases import CaseReply, StackFacts, context_from, deduplicated
from tck.files.documents import canonical_flags
from tck.worker.evaluator import Evaluator, Query, batches
from tck.worker.host import Host
from tck.worker.stack import Stack

# The positions of some cases in their fixture, and the reply to each.
Batch = tuple[Sequence[int], list[CaseReply]]

_MAX_HANGS = 3  # In one fixture. Each costs a whole timeout and a new provider.
_MAX_FAILED_STARTS = 2  # Each may cost a whole timeout.
# Python's flagd provider and the embedded server both evaluate JSONLogic with it.
_FLAGD_CORE = "pkg:pypi/openfeature-flagd-core"

# Only a stack that evaluates JSONLogic answers "yes". An adoption that reads only `Flag.rules` answers "no".
_PROBE = Flag(
    "provider-tck-targeting-probe",
    variants={"no": "no", "yes": "yes"},
    default_variant="no",
    targeting={"if": [{"<": [1, 2]}, "yes", "no"]},
)


def adoption_names(host: Host) -> dict[str, str]:
    """Returns the names of the target's adoptions, by variable. Raises SetupError for an invalid one."""
    for variable in list(host.adoptions)[1:]:  # This worker runs only the first, so the others' drivers would be idle.
        _stack(host, variable).harness.close()
    return {variable: _stack(host, variable).adoption.name for variable in host.adoptions}


def capture(host: Host, variable: str, fixtures: Sequence[Any]) -> None:
    """Sends the stack's facts and its replies to the parent, as progress."""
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
        host.memory[Stack, variable] = Stack(host, host.adoptions[variable], surrounded=False)
    stack: Stack = host.memory[Stack, variable]
    return stack


def _capture_all(host: Host, stack: Stack, fixtures: Sequence[Any]) -> None:
    failures: set[Any] = set()  # The general errors seen, and None if any answer came from the backend.
    obstacles: list[str | None] = []
    library = None
    for fixture in fixtures:
        name = fixture["name"]
        try:
            for positions, batch in (run := _run_of(host, stack, fixture)).replies():
                if not failures or (run.library and not library):
                    library = library or run.library
                    host.progress({"stack": _facts(host, stack, library)})
                replies, indexes = deduplicated(batch)
                failures.update(reply.answer.backend_failure for reply in replies if reply.answer)
                encoded = [reply.to_json() for reply in replies]
                host.progress({"fixture": name, "positions": positions, "replies": encoded, "indexes": indexes})
            obstacles.append(None)
        except _ObstacleError as obstacle:
            _warn(host, obstacle.cause, name)
            obstacles.append(obstacle.code)
        host.progress({"finished": name, "obstacle": obstacles[-1]})
        if obstacles == ["not-ready"] * _MAX_FAILED_STARTS:
            break
    if _reached_nothing(stack, failures):
        hint = "Check that the provider can reach its backend, and its credentials."
        _warn(host, SetupError(f"Every evaluation failed, with {' or '.join(sorted(failures))}.", hint))
        host.progress({"unreachable": True})


def _run_of(host: Host, stack: Stack, fixture: Any) -> _FixtureRun:
    """Reverses `Fixture.for_worker`."""
    questions = [FlagQuestion(*question) for question in fixture["questions"]]
    contexts = [None if context is None else context_from(context) for context in fixture["contexts"]]
    indexes = zip(fixture["questionIndexes"], fixture["contextIndexes"], strict=True)
    queries = [(questions[question], contexts[context]) for question, context in indexes]
    return _FixtureRun(host, stack, fixture["flags"] and FlagSet.from_flagd(fixture["flags"]), queries)


def _reached_nothing(stack: Stack, failures: set[Any]) -> bool:
    """Whether the provider never reached its backend. One with no initialisation is "ready" even then."""
    all_failed = bool(failures) and None not in failures
    return failures == {"PROVIDER_NOT_READY"} or (all_failed and not stack.control.is_managed)


def _warn(host: Host, error: SetupError, fixture: str | None = None) -> None:
    """Sends a warning for the terminal. It may hold raw exception text, so it never goes into a capture."""
    parts = {"message": f"{fixture}: {error.message}" if fixture else error.message}
    parts |= {"hint": error.hint or "", "detail": error.detail or ""}
    host.progress({"warning": {name: host.redactor.text(text) or None for name, text in parts.items()}})


def _facts(host: Host, stack: Stack, library: str | None) -> dict[str, Any]:
    def clean(text: str | None) -> str | None:
        return bounded_name(without_urls(Redactor(host.redactor.secrets).text(text))) if text else None

    runtime, identity = stack.harness.runtime(), stack.identity
    facts = StackFacts(
        name=stack.adoption.name,
        provider=clean(identity.name),
        version=clean(identity.version),
        language=runtime.language,
        sdk=bounded_name(f"{runtime.sdk} {runtime.sdk_version}"),
        one_number_type=has_one_number_type(stack.inexpressible, runtime.lacks),
        evaluator=clean(library),
    )
    return facts.model_dump()


def _library_of(stack: Stack, requests_before: int | None) -> str | None:
    """Names the library that evaluated the probe's rule. Only the embedded server counts its requests."""
    if requests_before is not None and stack.control.traffic() > requests_before:
        return _FLAGD_CORE
    if requests_before is None and stack.control.is_networked:
        return None
    live, purl = stack.harness.live_objects(), stack.identity.purl or ""
    modules = [cls.__module__ for cls in type(live[1]).__mro__] if live else []
    is_flagds = any(module.startswith("openfeature.contrib.provider.flagd.") for module in modules)
    return _FLAGD_CORE if is_flagds or purl.startswith("pkg:pypi/openfeature-provider-flagd@") else purl or None


class _ObstacleError(Exception):
    """Ends a fixture early. `code` is one of OBSTACLES."""

    def __init__(self, code: str, cause: SetupError) -> None:
        super().__init__(code)
        self.code, self.cause = code, cause


class _FixtureRun:
    """Seeds one fixture's flags, and evaluates its cases with a new provider."""

    def __init__(self, host: Host, stack: Stack, flags: FlagSet | None, queries: Sequence[Query]) -> None:
        self._stack, self._flags, self._queries = stack, flags, queries
        self._builder = _ReplyBuilder(flags, host.redactor, stack.base_context)
        self._evaluator = Evaluator(stack)
        self._hangs = 0
        self.library: str | None = None  # The one that evaluated the probe.

    def replies(self) -> Iterator[Batch]:
        """Yields the replies in batches. Raises _ObstacleError if it cannot go on; earlier batches stay valid."""
        with self._evaluator:
            with _as_obstacle("backend-failed"):
                self._seed()
            with _as_obstacle("not-ready"):
                self._evaluator.start()
                unserved = self._unserved_flags()
            flags = [question.flag for question, _ in self._queries]
            left_out = [position for position, flag in enumerate(flags) if flag in unserved]
            yield left_out, [unserved[flags[position]] for position in left_out]
            with _as_obstacle("backend-failed"):
                for positions in batches(position for position, flag in enumerate(flags) if flag not in unserved):
                    yield from self._ask(positions)

    def _seed(self) -> None:
        control, flags = self._stack.control, self._flags
        if not control.is_managed:
            return
        if flags is None or Need.FLAGS not in control.abilities:
            canonical = canonical_flags()
            if flags is not None and any(canonical.get(key) != flag for key, flag in flags.items()):
                hint = "Use a backend that seeds the flags it is given, or load them yourself and use Unmanaged()."
                raise _ObstacleError("cannot-seed", SetupError("The backend serves only the canonical flags.", hint))
            flags = canonical
        is_complex = any(flag.has_complex_targeting for flag in flags.values())
        control.seed(flags.with_flags([_PROBE]) if is_complex else flags)

    def _unserved_flags(self) -> dict[str, CaseReply]:
        control = self._stack.control
        unserved = dict.fromkeys(control.backend.missing_flags, CaseReply(obstacle="flag-not-served"))
        if _PROBE.key in control.flags:
            probe = FlagQuestion(_PROBE.key, "string", "no"), Context(_PROBE.key)
            requests = control.traffic() if isinstance(control.backend, Embedded) else None
            [probed] = self._evaluator.answers([probe])
            if probed.value == "yes":
                self.library = _library_of(self._stack, requests)
            else:
                complex_flags = (key for key, flag in control.flags.items() if flag.has_complex_targeting)
                unserved |= dict.fromkeys(complex_flags, CaseReply(obstacle="targeting-not-served"))
        return unserved

    def _ask(self, positions: Sequence[int]) -> Iterator[Batch]:
        """Evaluates a batch. After a hang, repeats it one case at a time with a new provider, to find the case."""
        queries = [self._queries[position] for position in positions]
        try:
            answers = self._evaluator.answers(queries)
        except ProviderFault as fault:
            self._stack.control.confirm()
            if len(positions) == 1:
                yield positions, [CaseReply(Answer(NO_ANSWER))]
                self._hangs += 1
            if self._hangs == _MAX_HANGS:
                raise _ObstacleError("cut-short", SetupError(f"{fault}, in {_MAX_HANGS} cases.")) from None
            with _as_obstacle("cut-short"):
                self._evaluator.start()
            if len(positions) > 1:
                yield from self._one_by_one(positions, fault)
        else:
            yield positions, self._builder.build(queries, answers)

    def _one_by_one(self, positions: Sequence[int], fault: ProviderFault) -> Iterator[Batch]:
        hangs = self._hangs
        for position in positions[:-1]:
            yield from self._ask([position])
        last = list(self._ask(positions[-1:]))
        if self._hangs == hangs:  # The last reply is withheld, so that a hang that was seen never ends in a pass.
            raise _ObstacleError("cut-short", SetupError(f"{fault}. It did not happen again, so the case is unknown."))
        yield from last


@contextlib.contextmanager
def _as_obstacle(code: str) -> Iterator[None]:
    """Turns a failure of the stack into that obstacle. A mistake in the adoption still ends the command."""
    try:
        yield
    except AdoptionError:
        raise
    except (SetupError, ProviderFault) as error:
        raise _ObstacleError(code, error if isinstance(error, SetupError) else SetupError(str(error))) from None


class _ReplyBuilder:
    """Removes secrets, addresses and echoes of the context from answers, so that they can be stored."""

    def __init__(self, flags: FlagSet | None, redactor: Redactor, base: Context | None) -> None:
        # The other side may have no base context, so an echo of that is hidden like a secret.
        self._redactor = Redactor(redactor.secrets, leaves(base.flat()) if base else ())
        self._own_words = {key: words_of([flag]) for key, flag in (flags or {}).items()}

    def build(self, queries: Sequence[Query], answers: Sequence[Answer]) -> list[CaseReply]:
        """Builds the replies. A repeated answer is processed once, unless it echoes its context."""
        known: dict[tuple[int, int], tuple[CaseReply, str]] = {}
        replies = []
        for (question, context), answer in zip(queries, answers, strict=True):
            if (key := (id(question), id(answer))) not in known:
                words = foreign_words(answer, self._own_words.get(question.flag, ()))
                known[key] = self._reply(question, answer, {}), words
            reply, words = known[key]
            if words and context and any(str(held) in words for _, held in leaves(context.flat())):
                reply = self._reply(question, answer, context.flat())
            replies.append(reply)
        return replies

    def _reply(self, question: FlagQuestion, answer: Answer, context: dict[str, Any]) -> CaseReply:
        storable = comparable(answer, context, self._redactor, self._own_words.get(question.flag, ()))
        return CaseReply(storable, answer.is_resolved(question.default))
