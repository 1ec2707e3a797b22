"""Calling conventions, hooks and tracking that break the rules."""

from __future__ import annotations

import asyncio
import functools
import json
import warnings
from typing import Any, ClassVar

from openfeature.exception import OpenFeatureError
from openfeature.flag_evaluation import FlagResolutionDetails
from openfeature.hook import Hook

from tck.core.values import FLAG_TYPES, FlagType
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store


class ParametersAreRenamed(ReferenceProvider):
    """Has other parameter names than the SDK calls it with."""

    def resolve_float_details(self, key: str, default: Any, context: MaybeContext = None) -> Details:
        return self.resolve("float", key, default, context)


class ContextIsNotOptional(ReferenceProvider):
    """Needs its context argument."""

    def resolve_string_details(self, flag_key: str, default_value: Any, evaluation_context: MaybeContext) -> Details:  # type: ignore[override]
        return self.resolve("string", flag_key, default_value, evaluation_context)


class TaskInsideALoop(ReferenceProvider):
    """Returns a future from a synchronous call that is made inside an event loop."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            future: Any = asyncio.get_running_loop().create_future()
        except RuntimeError:
            return super().resolve(type, key, default, context)
        return future  # type: ignore[no-any-return]


class ClosesTheLoopThatItBorrows(ReferenceProvider):
    """Makes an event loop where the thread has none, closes it, and finds it again on the next call."""

    only = ("extended/async/*",)
    borrowed = False

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if self.borrowed:
            raise RuntimeError("Event loop is closed")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            try:
                asyncio.get_event_loop()
            except RuntimeError:
                self.borrowed = True
        return super().resolve(type, key, default, context)


class SharedScratchState(ReferenceProvider):
    """Keeps the current request on the instance, where threads overwrite each other's."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        self.request = (type, key, default, context)
        self.find(key)
        return super().resolve(*self.request)


class _WithAsyncResolvers(ReferenceProvider):
    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        raise NotImplementedError

    async def _resolve_details_async(
        self, type: FlagType, flag_key: str, default_value: Any, evaluation_context: MaybeContext
    ) -> Details:
        return await self.resolve_async(type, flag_key, default_value, evaluation_context)

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        for type in FLAG_TYPES:
            setattr(self, f"resolve_{type}_details_async", functools.partial(self._resolve_details_async, type))


class AsyncDropsTheContext(_WithAsyncResolvers):
    """Does not pass the context on in its asynchronous resolvers."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return self.resolve(type, key, default, None)


class AsyncIsBare(_WithAsyncResolvers):
    """Returns the value alone from its asynchronous resolvers."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return FlagResolutionDetails(self.resolve(type, key, default, context).value)


class AsyncSwallowsErrors(_WithAsyncResolvers):
    """Gives the default, with no error code, from its asynchronous resolvers."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return self.resolve(type, key, default, context)
        except OpenFeatureError:
            return FlagResolutionDetails(default)


class TasksShareScratchState(_WithAsyncResolvers):
    """Keeps the current context on the instance across an await."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        self.context = context
        await asyncio.sleep(0)
        return self.resolve(type, key, default, self.context)


class _Hooked(ReferenceProvider):
    """Has one hook, whose one `stage` calls `run_stage`."""

    stage: ClassVar[str]

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> Any:
        raise NotImplementedError

    def get_provider_hooks(self) -> list[Hook]:
        hook = Hook()
        setattr(hook, self.stage, self.run_stage)
        return [hook]


class HooksAreNotAList(ReferenceProvider):
    """Returns its hooks as an iterator, which can be read once."""

    def get_provider_hooks(self) -> Any:
        return iter(())


class HookHasNoStage(ReferenceProvider):
    """Has a hook that implements nothing."""

    def get_provider_hooks(self) -> list[Hook]:
        return [Hook()]


class FinallyHookRaises(_Hooked):
    """Has a finally stage with the signature of an older SDK."""

    stage = "finally_after"

    def run_stage(self, hook_context: Any, hints: Any) -> None:  # type: ignore[override]
        pass


class ErrorHookRaises(_Hooked):
    """Has an error stage that raises."""

    stage = "error"

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> Any:
        return outcome["exception"].message


class BeforeHookReturnsADict(_Hooked):
    """Has a before stage that returns attributes, not a context."""

    stage = "before"
    only = ("extended/hooks/*",)

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> Any:
        return {"region": "eu"}


class AfterHookChangesTheContext(_Hooked):
    """Has an after stage that writes into the context."""

    stage = "after"

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> None:
        hook_context.evaluation_context.attributes["evaluated"] = True


class HookChangesTheHints(_Hooked):
    """Keeps its start time in the hints."""

    stage = "before"

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> None:
        hints["began"] = 1


class HookChangesTheDefault(_Hooked):
    """Has a finally stage that writes into the default."""

    stage = "finally_after"

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> None:
        if isinstance(hook_context.default_value, dict):
            hook_context.default_value["seen"] = True


class _Tracking(ReferenceProvider):
    """Passes each tracking event to `send`."""

    def send(self, context: Any, details: Any) -> None:
        raise NotImplementedError

    def track(
        self, tracking_event_name: str, evaluation_context: Any = None, tracking_event_details: Any = None
    ) -> None:
        self.send(evaluation_context, tracking_event_details)


class TrackNeedsDetails(_Tracking):
    """Raises when a tracking event has no details."""

    def send(self, context: Any, details: Any) -> None:
        self.tracked = details.value


class TrackNeedsAValue(_Tracking):
    """Raises when a tracking event's value is absent or 0."""

    def send(self, context: Any, details: Any) -> None:
        if details and not details.value:
            raise ValueError("a value is required")


class TrackNeedsATargetingKey(_Tracking):
    """Raises when a tracking event has no context or no targeting key."""

    def send(self, context: Any, details: Any) -> None:
        self.tracked = context.targeting_key.strip()


class TrackSendsRawDetails(_Tracking):
    """Writes the details object itself as JSON, which raises."""

    def send(self, context: Any, details: Any) -> None:
        json.dumps(details)


class TrackChangesTheDetails(_Tracking):
    """Writes the value into the caller's attributes."""

    def send(self, context: Any, details: Any) -> None:
        if details:
            details.add("value", details.value)


class TrackedContextSticks(_Tracking):
    """Uses the last tracked context for evaluations that have none."""

    tracked: MaybeContext = None

    def send(self, context: Any, details: Any) -> None:
        self.tracked = context

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) or super().attributes(self.tracked)


class TrackRaisesInAnOutage(_Tracking):
    """Sends each event at once, and lets a failure to send it escape."""

    def send(self, context: Any, details: Any) -> None:
        if not self.store.is_up:
            raise ConnectionError("connection refused")


class HooksPileUp(_Hooked):
    """Adds its hook to its list each time that it is asked for the list."""

    stage = "after"
    hooks: tuple[Hook, ...] = ()

    def run_stage(self, hook_context: Any, hints: Any, **outcome: Any) -> None:
        pass

    def get_provider_hooks(self) -> list[Hook]:
        self.hooks += tuple(super().get_provider_hooks())
        return list(self.hooks)
