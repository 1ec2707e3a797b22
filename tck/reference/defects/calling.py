"""Calling conventions that are not kept."""

from __future__ import annotations

import asyncio
import functools
import warnings
from typing import Any

from openfeature.exception import (
    OpenFeatureError,
)
from openfeature.flag_evaluation import FlagResolutionDetails

from tck.core.values import FLAG_TYPES, FlagType
from tck.reference.base import Details, MaybeContext
from tck.reference.provider import ReferenceProvider
from tck.reference.store import Store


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


class _WithAsyncTwin(ReferenceProvider):
    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        raise NotImplementedError

    async def _twin(
        self, type: FlagType, flag_key: str, default_value: Any, evaluation_context: MaybeContext
    ) -> Details:
        return await self.resolve_async(type, flag_key, default_value, evaluation_context)

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        for type in FLAG_TYPES:
            setattr(self, f"resolve_{type}_details_async", functools.partial(self._twin, type))


class AsyncDropsTheContext(_WithAsyncTwin):
    """Does not pass the context on in its asynchronous resolvers."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return self.resolve(type, key, default, None)


class AsyncIsBare(_WithAsyncTwin):
    """Returns the value alone from its asynchronous resolvers."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return FlagResolutionDetails(self.resolve(type, key, default, context).value)


class AsyncSwallowsErrors(_WithAsyncTwin):
    """Gives the default, with no error code, from its asynchronous resolvers."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return self.resolve(type, key, default, context)
        except OpenFeatureError:
            return FlagResolutionDetails(default)


class TasksShareScratchState(_WithAsyncTwin):
    """Keeps the current context on the instance across an await."""

    async def resolve_async(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        self.context = context
        await asyncio.sleep(0)
        return self.resolve(type, key, default, self.context)
