"""Caches and updates that lead to wrong or outdated answers."""

from __future__ import annotations

import copy
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, ClassVar

from openfeature.evaluation_context import EvaluationContext
from openfeature.exception import FlagNotFoundError
from openfeature.flag_evaluation import FlagResolutionDetails, Reason

from tck.core.flags import Flag, FlagSet
from tck.core.values import FlagType
from tck.reference.freedoms import Caches
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store


class CacheIgnoresTheFlag(Caches):
    """Leaves the flag's key out of its cache key."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return super().cache_key(type, "", default, context)


class CacheIgnoresTheType(Caches):
    """Leaves the requested type out of its cache key."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return super().cache_key("object", key, None if self.find(key).enabled else default, context)


class CacheIgnoresTheDefault(Caches):
    """Remembers the default that a disabled flag was first asked with."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return super().cache_key(type, key, None, context)


class CacheIgnoresTheContext(Caches):
    """Leaves the context out of its cache key."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return super().cache_key(type, key, default, None)


class CacheIgnoresAttributes(Caches):
    """Keys its cache on the targeting key alone."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return super().cache_key(type, key, default, context and EvaluationContext(context.targeting_key))


class CacheIgnoresAttributeNames(Caches):
    """Keys its cache on the attributes' values alone."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return type, key, repr(default), repr(sorted(map(repr, self.attributes(context).values())))


class CacheKeyIsATuple(Caches):
    """Keys its cache on the attributes themselves: a list cannot be hashed, and True is 1."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return type, key, repr(default), tuple(self.attributes(context).items())


class CacheKeyIsText(Caches):
    """Keys its cache on the attributes as text, so that 42 is "42"."""

    def cache_key(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Hashable:
        return type, key, repr(default), "&".join(f"{name}={value}" for name, value in self.attributes(context).items())


class CacheHitIsBare(Caches):
    """Keeps only the value, so that a hit has no variant or metadata."""

    def hit(self, details: Details) -> Details:
        return FlagResolutionDetails(copy.deepcopy(details.value), reason=Reason.UNKNOWN)


class CacheHitIsShared(Caches):
    """Returns the cached structure itself, without a copy."""

    def hit(self, details: Details) -> Details:
        return details


class CacheHitIsAShallowCopy(Caches):
    """Returns a shallow copy of a cached structure."""

    def hit(self, details: Details) -> Details:
        return replace(details, value=copy.copy(details.value))


class CacheIsNeverCleared(Caches):
    """Keeps its cache through every change."""

    def invalidate(self, flags: FlagSet) -> None:
        pass


class CacheSurvivesAReconnect(Caches):
    """Clears its cache at a change event, but not after an outage."""

    def invalidate(self, flags: FlagSet) -> None:
        if self.connected:
            self.cache.clear()


class CacheIsClearedOnlyForANewValue(Caches):
    """Misses a change of a flag's rules, state or metadata."""

    def invalidate(self, flags: FlagSet) -> None:
        if {key: flag.value for key, flag in flags.items()} != {
            key: flag.value for key, flag in (self.flags or {}).items()
        }:
            self.cache.clear()


class CacheOutlivesTheProvider(Caches):
    """Shares its cache between instances, and clears it only at a change event."""

    shared: ClassVar[dict[Hashable, Details]] = {}
    only = ("extended/updates/*",)

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.cache = self.shared

    def invalidate(self, flags: FlagSet) -> None:
        if self.flags is not None:
            self.cache.clear()


class NotFoundIsForever(ReferenceProvider):
    """Remembers that a flag was missing, also after it is created."""

    missing: frozenset[str] = frozenset()

    def find(self, key: str) -> Flag:
        if self.flags and key not in self.flags:
            self.missing |= {key}
        if key in self.missing:
            raise FlagNotFoundError(key)
        return super().find(key)


class DeletedFlagsStay(ReferenceProvider):
    """Merges each update into the flags that it has."""

    def on_flags(self, flags: FlagSet) -> None:
        super().on_flags((self.flags or FlagSet()).with_flags(flags.values()))


class UpdateDropsTheOtherFlags(ReferenceProvider):
    """Keeps only the flags that an update changed."""

    def on_flags(self, flags: FlagSet) -> None:
        changed = self.flags and self.flags.keys_that_differ(flags)
        super().on_flags(flags.without(flags.keys() - set(changed)) if changed else flags)


class FlagsVanishDuringAnUpdate(ReferenceProvider):
    """Empties its flags before it loads the new ones."""

    reloading = False

    def on_flags(self, flags: FlagSet) -> None:
        self.reloading = self.connected
        super().on_flags(flags)

    def find(self, key: str) -> Flag:
        if self.reloading:
            self.reloading = False
            raise FlagNotFoundError(key)
        return super().find(key)


class EditedValueIsMissed(ReferenceProvider):
    """Tells whether a flag has changed by its variants' names, not their values."""

    def on_flags(self, flags: FlagSet) -> None:
        held = self.flags or FlagSet()
        kept = (flag.replace(variants=held[key].variants) for key, flag in flags.items() if key in held)
        super().on_flags(flags.with_flags(kept))


class EmptyForAMoment(ReferenceProvider):
    """Empties its store and fills it again, with no lock."""

    def on_flags(self, flags: FlagSet) -> None:
        before, self.flags = self.flags, FlagSet()
        self.flags = before
        super().on_flags(flags)
