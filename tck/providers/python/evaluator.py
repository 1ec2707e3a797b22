"""Evaluates flags on a Python provider, directly or through the client, runs its hooks, and records the results.

`PythonEvaluator` also records what a call does to its arguments. `BulkEvaluator` skips that, for speed.
"""

from __future__ import annotations

import asyncio
import contextlib
import sys
from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import ErrorCode, OpenFeatureError
from openfeature.flag_evaluation import FlagEvaluationDetails, FlagEvaluationOptions, FlagType, Reason
from openfeature.hook import Hook, HookContext

from tck.core.answers import RAISED, Answer, FlagQuestion
from tck.core.errors import ProviderFault, describe, message_of
from tck.core.failure import SHORTEST_STALL
from tck.core.frames import frames_of
from tck.core.observations import Context, Evaluation, Request
from tck.core.symptoms import Symptom
from tck.core.values import FLAG_TYPES, same, snapshot
from tck.providers.python.overlapping import on_threads
from tck.worker.debugger import DEBUGGER, now
from tck.worker.watchdog import Abandoned

_HOOK_METHODS = {"before": "before", "after": "after", "error": "error", "finally": "finally_after"}
# An evaluation that lets another task have this many naps is not holding the loop. One await before a blocking call
# allows one or two.
_NAPS, _NAP_SECONDS = 10, 0.01
_SCALARS = frozenset({bool, int, float, str})
_STRUCTURES = frozenset({dict, list})


def describe_or_raise(error: BaseException) -> str:
    """Returns the exception as text. For one that would end the application, it raises ProviderFault."""
    # On such an exception the SDK's `finally` clause raises UnboundLocalError, with the original as its context.
    for cause in (error, error.__context__ if isinstance(error, UnboundLocalError) else None):
        if isinstance(cause, Abandoned):
            raise cause
        if isinstance(cause, SystemExit):
            raise ProviderFault(f"The provider called sys.exit({cause.code!r})", Symptom.PROCESS_ENDS)
        if isinstance(cause, KeyboardInterrupt):
            raise ProviderFault("The provider raised KeyboardInterrupt")
    return describe(error)


def restore_event_loop() -> None:
    """Gives this thread an event loop, as a new program has, if an earlier scenario closed or unset it."""
    with contextlib.suppress(RuntimeError, DeprecationWarning):
        if not asyncio.get_event_loop().is_closed():
            return
    asyncio.set_event_loop(asyncio.new_event_loop() if sys.version_info < (3, 14) else None)


def to_sdk(context: Context | None) -> EvaluationContext | None:
    return None if context is None else EvaluationContext(context.targeting_key, snapshot(context.attributes))


def from_sdk(context: Any) -> Context | None:
    return None if context is None else Context(context.targeting_key, snapshot(dict(context.attributes or {})))


def is_unchanged(given: EvaluationContext | None, original: Context | None) -> bool:
    if given is None or original is None:
        return True
    return given.targeting_key == original.targeting_key and same(
        snapshot(given.attributes), original.attributes, one_number_type=False
    )


class RaisedErrors(dict[tuple[str, ...], BaseException]):
    """A provider's latest exception from each place, for the debugger. They are kept only if it has a terminal."""

    def note(self, error: BaseException) -> tuple[str, ...]:
        if (frames := frames_of(error)) and DEBUGGER.terminal:
            self[frames] = error
        return frames


class PythonEvaluator:
    """Evaluates flags on one provider. `progressed_at` is when the latest evaluation began, for the watchdog."""

    def __init__(self, client: Any, provider: Any, base: Context | None, raised: RaisedErrors) -> None:
        self._client, self._provider, self.base, self._raised = client, provider, base, raised
        self._loop: asyncio.AbstractEventLoop | None = None
        self.progressed_at = now()

    def in_turn(self, requests: Sequence[Request]) -> list[Evaluation]:
        return [
            self._run(self._ask_in_loop(request)) if request.style in ("async", "in-loop") else self._ask(request)
            for request in requests
        ]

    def together(self, requests: Sequence[Request]) -> list[Evaluation]:
        if any(request.style == "async" for request in requests):
            return list(self._run(self._gather(requests)))
        return on_threads(self._ask, requests)

    def holds_event_loop(self, request: Request) -> bool:
        return bool(self._run(self._holds_event_loop(request)))

    def unfinished_tasks(self) -> list[str]:
        """Names the tasks that are pending after one more turn of the loop, in which cancelled tasks can end."""
        if self._loop is None:
            return []
        self._run(asyncio.sleep(0))
        return [f"task {getattr(task.get_coro(), '__name__', '')}" for task in asyncio.all_tasks(self._loop)]

    def close(self) -> None:
        """Ends the event loop, as `asyncio.run` does."""
        if self._loop is None or self._loop.is_running():
            return
        if tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self._loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        self._loop.close()
        self._loop = None
        restore_event_loop()

    def _ask(self, request: Request) -> Evaluation:
        self.progressed_at = now()
        arguments = _Arguments(request, self.base, self._raised)
        try:
            return arguments.answered(arguments.pass_to(self._client, self._provider))
        except BaseException as error:
            return arguments.failed(error)

    async def _ask_in_loop(self, request: Request) -> Evaluation:
        if request.style != "async":
            return self._ask(request)
        self.progressed_at = now()
        arguments = _Arguments(request, self.base, self._raised)
        try:
            return arguments.answered(await arguments.pass_to(self._client, self._provider))
        except BaseException as error:
            return arguments.failed(error)
        finally:
            self.progressed_at = now()

    async def _holds_event_loop(self, request: Request) -> bool:
        began, longest = now(), 0.0
        asking = asyncio.ensure_future(self._ask_in_loop(request))
        for _ in range(_NAPS):
            await asyncio.wait([asking], timeout=_NAP_SECONDS)
            longest, began = max(longest, now() - began), now()
            if asking.done():
                asking.result()  # It raises if the provider tried to exit.
                return longest >= SHORTEST_STALL
        asking.cancel()
        await asyncio.wait([asking], timeout=_NAP_SECONDS)
        return False

    async def _gather(self, requests: Sequence[Request]) -> list[Evaluation]:
        return await asyncio.gather(*map(self._ask_in_loop, requests))

    def _run(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        """Runs the coroutine. Like an application, it uses the same loop until `close`."""
        self._loop = self._loop or asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        try:
            return self._loop.run_until_complete(coroutine)
        finally:
            asyncio.set_event_loop(None)


class _Catcher(Hook):
    """A hook that captures the exception which the client swallows."""

    def __init__(self, on_error: Callable[[BaseException], None]) -> None:
        self._on_error = on_error

    def error(self, hook_context: HookContext, exception: Exception, hints: Any) -> None:
        self._on_error(exception)


class _Arguments:
    """Copies of one call's arguments, kept to detect whether the provider changes them."""

    def __init__(self, request: Request, base: Context | None, raised: RaisedErrors) -> None:
        self._raised = raised
        self._frames: tuple[str, ...] = ()
        self.request = request
        self._original = request.context.over(base) if request.context else base
        self.context = to_sdk(self._original)
        self.default = snapshot(request.default)

    def pass_to(self, client: Any, provider: Any) -> Any:
        request = self.request
        suffix = "_async" if request.style == "async" else ""
        if request.via == "client":
            return getattr(client, f"get_{request.type}_details{suffix}")(
                request.flag, self.default, self.context, FlagEvaluationOptions(hooks=[_Catcher(self._note)])
            )
        resolve = getattr(provider, f"resolve_{request.type}_details{suffix}")
        if request.style == "minimal":
            return resolve(request.flag, self.default, *([self.context] if self.context else []))
        return resolve(flag_key=request.flag, default_value=self.default, evaluation_context=self.context)

    def answered(self, details: Any) -> Evaluation:
        if not hasattr(details, "error_code"):
            return Evaluation(self.request, raised=f"TypeError: it returned a {type(details).__name__}, not details")
        evaluation = Evaluation(
            self.request,
            snapshot(details.value),
            snapshot(details.variant),
            snapshot(details.reason),
            snapshot(details.error_code),
            snapshot(details.error_message),
            snapshot(details.flag_metadata) if details.flag_metadata != {} else None,
            altered=self._altered(),
            frames=self._frames,
        )
        if self.request.tamper:
            _tamper_with(details.value)
        return evaluation

    def failed(self, error: BaseException) -> Evaluation:
        self._note(error)
        if self.request.via == "provider" and isinstance(error, OpenFeatureError):
            # Raising one of these is how a Python provider may report an error.
            code, message = snapshot(error.error_code), message_of(error) or None
            return Evaluation(
                self.request,
                self.request.default,
                None,
                "ERROR",
                code,
                message,
                altered=self._altered(),
                frames=self._frames,
            )
        return Evaluation(self.request, raised=describe_or_raise(error), frames=self._frames)

    def _note(self, error: BaseException) -> None:
        self._frames = self._raised.note(error)

    def _altered(self) -> tuple[str, ...]:
        altered: tuple[str, ...] = () if is_unchanged(self.context, self._original) else ("context",)
        if self.request.type == "object" and not same(snapshot(self.default), self.request.default):
            altered += ("default",)
        return altered


def _tamper_with(value: Any, depth: int = 0) -> None:
    # An immutable structure is as safe as a copy.
    with contextlib.suppress(Exception):
        for child in list(value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()):
            if depth < 8:
                _tamper_with(child, depth + 1)
        if isinstance(value, dict):
            value["changed-by-the-caller"] = True
        elif isinstance(value, list):
            value.append("changed-by-the-caller")


def run_hooks(
    client: Any, provider: Any, request: Request, base: Context | None, evaluate: Callable[[Request], Evaluation]
) -> list[dict[str, Any]]:
    """Implements `Harness.hooks`. It calls each stage directly, because the client swallows their errors."""
    hooks = provider.get_provider_hooks()
    if not isinstance(hooks, (list, tuple)):
        raise TypeError(f"get_provider_hooks returned {type(hooks).__name__}, not a list")
    if not hooks:
        return []
    evaluation = evaluate(request)
    context = (request.context or Context()).over(base)
    return [_run_hook(hook, client, provider, evaluation, context) for hook in hooks]


def _run_hook(hook: Any, client: Any, provider: Any, evaluation: Evaluation, context: Context) -> dict[str, Any]:
    request = evaluation.request
    flag_type = FlagType[request.type.upper()]
    hook_context = HookContext(
        flag_key=request.flag,
        flag_type=flag_type,
        default_value=snapshot(request.default),
        evaluation_context=to_sdk(context) or EvaluationContext(),
        client_metadata=client.get_metadata(),
        provider_metadata=provider.get_metadata(),
    )
    hints = {"origin": "provider-tck", "nested": {"depth": 1}}
    details = _details(evaluation)
    outcome: dict[str, dict[str, Any]] = {"after": {"details": details}}
    if evaluation.error_code:
        error = ErrorCode.to_exception(details.error_code or ErrorCode.GENERAL, details.error_message or "")
        outcome = {"error": {"exception": error}}

    def state() -> dict[str, Any]:
        seen = from_sdk(hook_context.evaluation_context)
        parts = {"flag": hook_context.flag_key, "type": hook_context.flag_type, "default": hook_context.default_value}
        return dict(snapshot(parts | {"context": seen and seen.flat(), "hints": hints}))

    def run(stage: str, arguments: dict[str, Any]) -> dict[str, Any]:
        before, raised, result, frames = state(), None, None, {}
        try:
            result = getattr(hook, _HOOK_METHODS[stage])(hook_context=hook_context, hints=hints, **arguments)
        except BaseException as error:
            raised, frames = describe_or_raise(error), {"frames": list(frames_of(error))}
        returned = "context" if isinstance(result, EvaluationContext) else type(result).__name__
        altered = [name for name, value in state().items() if not same(value, before[name], one_number_type=False)]
        return {
            "stage": stage,
            "raised": raised,
            "returned": "nothing" if result is None else returned,
            "altered": altered,
            **frames,
        }

    stages = {"before": {}, **outcome, "finally": {"details": details}}
    applies = hook.supports_flag_value_type(flag_type)
    return {
        "name": type(hook).__name__,
        "implements": [stage for stage, method in _HOOK_METHODS.items() if _overrides(hook, method)],
        "ran": [run(stage, arguments) for stage, arguments in stages.items()] if applies else [],
    }


def _overrides(hook: Any, method: str) -> bool:
    own = getattr(hook, method, None)
    return callable(own) and getattr(own, "__func__", None) is not getattr(Hook, method)


def _details(evaluation: Evaluation) -> FlagEvaluationDetails[Any]:
    return FlagEvaluationDetails(
        flag_key=evaluation.request.flag,
        value=snapshot(evaluation.value),
        variant=evaluation.variant,
        flag_metadata=snapshot(evaluation.metadata) or {},
        reason=Reason.__members__.get(str(evaluation.reason), evaluation.reason),
        error_code=ErrorCode.__members__.get(str(evaluation.error_code)),
        error_message=evaluation.error_message,
    )


class BulkEvaluator:
    """Evaluates many flags through the client, recording only the answers.

    The provider must be registered. The base context is then the SDK's global one, which the client merges in.
    """

    def __init__(self, client: Any) -> None:
        self._accessors = {type: getattr(client, f"get_{type}_details") for type in FLAG_TYPES}
        self.progressed_at = now()

    def answers(self, asks: Iterable[tuple[FlagQuestion, Context | None]]) -> list[Answer]:
        """Evaluates each query. Equal scalar answers share one object, to save memory."""
        known: dict[Any, Answer] = {}
        answers = []
        for (flag, type, default), context in asks:
            self.progressed_at = now()
            given = None if context is None else EvaluationContext(context.targeting_key, _copy(context.attributes))
            try:
                details = self._accessors[type](flag, snapshot(default) if type == "object" else default, given)
                answers.append(_answer(details, known))
            except BaseException as error:
                describe_or_raise(error)  # It raises for an exit or a timeout.
                answers.append(Answer(RAISED))
        return answers


def _copy(attributes: dict[str, Any]) -> Any:
    """Copies attributes, since many cases share a context and a provider may change it."""
    return dict(attributes) if _STRUCTURES.isdisjoint(map(type, attributes.values())) else snapshot(attributes)


def _answer(details: Any, known: dict[Any, Answer]) -> Answer:
    value, metadata = details.value, details.flag_metadata
    members = (value, details.error_code, details.reason, details.variant, bool(details.error_message))
    if not metadata and type(value) in _SCALARS:
        try:
            return known[type(value), members]
        except KeyError:
            return known.setdefault((type(value), members), Answer.given(*snapshot((*members, None))))
        except TypeError:
            pass  # A variant or reason that cannot be hashed.
    return Answer.given(*map(snapshot, (*members, metadata)))
