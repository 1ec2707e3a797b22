"""Re-enactments on the in-memory reference provider."""

from __future__ import annotations

import copy
import threading
import time
from dataclasses import replace
from typing import Any
from unittest import mock

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import (
    FlagNotFoundError,
    GeneralError,
    ParseError,
    TargetingKeyMissingError,
    TypeMismatchError,
)
from openfeature.flag_evaluation import FlagResolutionDetails, Reason
from openfeature.hook import Hook

from corpus.demonstrations import Stage, outcome, shows, soon
from corpus.rules import BROKEN_RULE, UNKNOWN_VARIANT, RuleChecking
from tck.core.flags import TARGETING_KEY, Flag, FlagSet
from tck.core.values import FlagType
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store


class Caching(ReferenceProvider):
    """Keeps each answer until its flag is replaced. It is correct, and the defects below each spoil one method."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.cache: dict[object, tuple[Flag, Details]] = {}

    def identity(self, context: MaybeContext) -> object:
        return repr(self.attributes(context))

    def hit(self, details: Details) -> Details:
        return details

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        flag = self.find(key)
        entry = (type, key, self.identity(context))
        cached_flag, cached = self.cache.get(entry, (None, None))
        if cached_flag is flag:
            return self.hit(copy.deepcopy(cached))
        details = super().resolve(type, key, default, context)
        if details.variant is not None:
            self.cache[entry] = flag, copy.deepcopy(details)
        return details


@shows(
    lambda s: [s.start().details("on", False).variant, s.details("on", False).variant][1],
    correct="default",
    faulty=None,
)
class CacheHitHasOnlyTheValue(Caching):
    def hit(self, details: Details) -> Details:
        return FlagResolutionDetails(details.value)


@shows(
    lambda s: [s.start().value("aimed", "", "bob", plan="pro"), s.value("aimed", "", "bob", plan="free")],
    correct=["hit", "miss"],
    faulty=["hit", "hit"],
)
class CacheIgnoresAttributes(Caching):
    """The original refused a context without a targeting key, so such contexts are not cached here."""

    def identity(self, context: MaybeContext) -> object:
        return (context and context.targeting_key) or super().identity(context)


@shows(lambda s: s.start().value("aimed", "code", "bob"), correct="miss", faulty="code")
class NoMatchGivesTheCodeDefault(ReferenceProvider):
    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        variant, reason = super().choose(flag, context)
        return None if reason == Reason.DEFAULT and flag.type != "boolean" else variant, reason


@shows(lambda s: s.start().value("shape", {}), correct={"sides": 4}, faulty="default")
class ObjectIsItsVariantsName(ReferenceProvider):
    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        return replace(details, value=details.variant) if type == "object" and details.variant else details


@shows(
    lambda s: [s.start().value("off", 7), s.value("absent", 0.5), s.value("absent", "")],
    correct=[7, "FLAG_NOT_FOUND", "FLAG_NOT_FOUND"],
    faulty=["TYPE_MISMATCH", "TYPE_MISMATCH", "FLAG_NOT_FOUND"],
)
class DisabledOrMissingNumberIsAMismatch(ReferenceProvider):
    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        if type in ("integer", "float") and self.flags and not (key in self.flags and self.flags[key].enabled):
            raise TypeMismatchError(f"the value of {key!r} is not a number")
        return super().resolve(type, key, default, context)


@shows(lambda s: s.start().value("absent", False), correct="FLAG_NOT_FOUND", faulty=False)
class MissingBooleanIsFalse(ReferenceProvider):
    """The original refused a default of true, to hide that it could not tell a missing flag from a false one."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except FlagNotFoundError:
            if type == "boolean" and not default:
                return FlagResolutionDetails(False)
            raise


@shows(
    lambda s: [s.start().value("absent", ""), s.value("on", "")],
    correct=["FLAG_NOT_FOUND", "TYPE_MISMATCH"],
    faulty=["GENERAL", "GENERAL"],
)
class EveryErrorIsGeneral(ReferenceProvider):
    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        try:
            return super().resolve(type, key, default, context)
        except (FlagNotFoundError, TypeMismatchError) as error:
            raise GeneralError(error.error_message) from None


@shows(
    lambda s: s.serve(Flag("open", variants={"a": "a"})).start().value("open", "code"),
    correct="code",
    faulty="KeyError",
)
class FlagWithoutDefaultVariantRaises(ReferenceProvider):
    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        variant, reason = super().choose(flag, context)
        if variant is None and flag.enabled:
            raise KeyError(variant)
        return variant, reason


@shows(
    lambda s: s.serve(Flag("plain", value=1, targeting={})).start().details("plain", 0).reason,
    correct="STATIC",
    faulty="DEFAULT",
)
class EmptyTargetingIsNotStatic(ReferenceProvider):
    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        variant, reason = super().choose(flag, context)
        return variant, Reason.DEFAULT if reason == Reason.STATIC and flag.targeting == {} else reason


@shows(lambda s: s.start().details("text", "").flag_metadata, correct={"owner": "us"}, faulty={})
class FlagMetadataIsDropped(ReferenceProvider):
    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        return replace(super().resolve(type, key, default, context), flag_metadata={})


@shows(
    lambda s: [s.start().value("aimed", "", "ann"), s.value("aimed", "", plan="pro")],
    correct=["hit", "hit"],
    faulty=["miss", "hit"],
)
class TargetingKeyIsDropped(ReferenceProvider):
    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return dict(context.attributes) if context else {}


@shows(
    lambda s: [s.start().value("on", False), s.value("on", False, "bob")],
    correct=[True, True],
    faulty=["TARGETING_KEY_MISSING", True],
)
class TargetingKeyIsRequired(ReferenceProvider):
    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        if TARGETING_KEY not in self.attributes(context):
            raise TargetingKeyMissingError("the context has no targeting key")
        return super().choose(flag, context)


@shows(
    lambda s: [s.start().value("on", False, plan="pro"), s.value("on", False, "bob")],
    correct=[True, True],
    faulty=["KeyError", True],
)
class ContextWithoutTargetingKeyRaises(ReferenceProvider):
    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        attributes = super().attributes(context)
        if context is not None and TARGETING_KEY not in attributes:
            raise KeyError(TARGETING_KEY)
        return attributes


@shows(lambda s: s.start().value("on", False), correct=True, faulty="TypeError")
class EveryEvaluationRaises(ReferenceProvider):
    def find(self, key: str) -> Flag:
        raise TypeError("the object is not subscriptable")


@shows(
    lambda s: outcome(lambda: s.start().provider.resolve_boolean_details(flag_key="on", default_value=False).value),
    correct=True,
    faulty="TypeError",
)
class KeyParameterIsMisnamed(ReferenceProvider):
    def resolve_boolean_details(self, key: str, default_value: Any, evaluation_context: MaybeContext = None) -> Details:
        return self.resolve("boolean", key, default_value, evaluation_context)

    def resolve_string_details(self, key: str, default_value: Any, evaluation_context: MaybeContext = None) -> Details:
        return self.resolve("string", key, default_value, evaluation_context)

    def resolve_integer_details(self, key: str, default_value: Any, evaluation_context: MaybeContext = None) -> Details:
        return self.resolve("integer", key, default_value, evaluation_context)

    def resolve_float_details(self, key: str, default_value: Any, evaluation_context: MaybeContext = None) -> Details:
        return self.resolve("float", key, default_value, evaluation_context)

    def resolve_object_details(self, key: str, default_value: Any, evaluation_context: MaybeContext = None) -> Details:
        return self.resolve("object", key, default_value, evaluation_context)


class _UsageHook(Hook):
    """Records failures, and the repeated evaluations that the original answered from its cache."""

    def __init__(self) -> None:
        self.seen: set[tuple[str, str]] = set()
        self.anonymous_uses = 0

    def after(self, hook_context: Any, details: Any, hints: Any) -> None:
        if who := hook_context.evaluation_context.targeting_key:
            if (hook_context.flag_key, who) in self.seen:
                self.record(hook_context)
            self.seen.add((hook_context.flag_key, who))

    def error(self, hook_context: Any, exception: Exception, hints: Any) -> None:
        self.record(hook_context)

    def record(self, hook_context: Any) -> None:
        self.anonymous_uses += bool(hook_context.evaluation_context.attributes["anonymous"])


def _after_hooks_twice(stage: Stage) -> list[object]:
    hooks = stage.provider.get_provider_hooks()
    context = mock.Mock(flag_key="on", evaluation_context=EvaluationContext("bob"))
    return [outcome(lambda: all(hook.after(context, None, {}) is None for hook in hooks)) for _ in range(2)]


@shows(_after_hooks_twice, correct=[True, True], faulty=[True, "KeyError"])
class HookNeedsAnOptionalAttribute(ReferenceProvider):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.hooks: list[Hook] = [_UsageHook()]

    def get_provider_hooks(self) -> list[Hook]:
        return self.hooks


@shows(
    lambda s: s.start().serve(Flag("on", value=False)).events,
    correct=["READY", "CONFIGURATION_CHANGED"],
    faulty=["READY", "READY"],
)
class ChangeIsAnnouncedAsReady(ReferenceProvider):
    def emit_provider_configuration_changed(self, details: ProviderEventDetails) -> None:
        self.emit_provider_ready(details)


@shows(
    lambda s: s.start().serve().events,
    correct=["READY"],
    faulty=["CONFIGURATION_CHANGED", "READY", "CONFIGURATION_CHANGED"],
)
class EveryPayloadIsAnUnnamedChange(ReferenceProvider):
    def on_flags(self, flags: FlagSet) -> None:
        self.flags = flags
        self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=[]))
        super().on_flags(flags)


@shows(
    lambda s: s.start().serve(Flag("on", value=False)).down().up().events,
    correct=["READY", "CONFIGURATION_CHANGED", "STALE", "READY"],
    faulty=["READY"],
)
class NoEventsAfterTheStart(ReferenceProvider):
    def on_flags(self, flags: FlagSet) -> None:
        if self.flags is None:
            super().on_flags(flags)
        self.flags = flags

    def on_outage(self) -> None:
        """Tells the application nothing."""


@shows(lambda s: s.start().down().up().events, correct=["READY", "STALE", "READY"], faulty=["READY", "READY"])
class OutageIsNotAnnounced(ReferenceProvider):
    def on_outage(self) -> None:
        self.connected = False


@shows(
    lambda s: [s.start().value("absent", ""), s.value("on", False), *s.events][2:],
    correct=["READY"],
    faulty=["READY", "ERROR", "READY"],
)
class MissingFlagPutsTheProviderInError(ReferenceProvider):
    has_failed = False

    def find(self, key: str) -> Flag:
        try:
            flag = super().find(key)
        except FlagNotFoundError as error:
            self.has_failed = True
            self.emit_provider_error(ProviderEventDetails(message=error.error_message))
            raise
        if self.has_failed:
            self.has_failed = False
            self.emit_provider_ready(ProviderEventDetails())
        return flag


@shows(lambda s: s.start().hears("ERROR"), correct=False, faulty=True)
class SuccessfulStartEndsInError(ReferenceProvider):
    """The original's SDK read the status from the provider. Today's follows events, so one is sent after READY."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        super().initialize(evaluation_context)
        threading.Timer(0.02, self.emit_provider_error, [ProviderEventDetails(message="the start has ended")]).start()


@shows(lambda s: s.start().value("on", False), correct=True, faulty="PROVIDER_NOT_READY")
class IsReadyWithoutStarting(ReferenceProvider):
    """The original's SDK skipped the initialisation of a provider that had no status, and announced READY."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.emit_provider_ready(ProviderEventDetails())


@shows(lambda s: s.down().ends(s.start), correct=True, faulty=False)
class StartWaitsForever(ReferenceProvider):
    def fail_to_start(self) -> None:
        while not self.store.is_up:
            time.sleep(0.02)


def _start_with_a_frozen_clock(stage: Stage) -> list[bool]:
    ends_normally = stage.down().ends(stage.start)
    with mock.patch("time.time", return_value=time.time()):
        return [ends_normally, stage.ends(stage.start)]


@shows(_start_with_a_frozen_clock, correct=[True, True], faulty=[True, False])
class StartDeadlineUsesTheWallClock(ReferenceProvider):
    def fail_to_start(self) -> None:
        deadline = time.time() + 0.05
        while not self.connected and time.time() < deadline:
            time.sleep(0.01)
        if not self.connected:
            super().fail_to_start()


def _leaves_a_thread(stage: Stage) -> bool:
    before = set(threading.enumerate())
    stage.start().shut_down()
    return not soon(lambda: set(threading.enumerate()) <= before, 0.2)


@shows(_leaves_a_thread, correct=False, faulty=True)
class WatcherThreadOutlivesTheShutdown(ReferenceProvider):
    def initialize(self, evaluation_context: EvaluationContext) -> None:
        threading.Thread(target=threading.Event().wait, name="state-watcher", daemon=True).start()
        super().initialize(evaluation_context)


def _unknown_variant(stage: Stage) -> object:
    return stage.serve(UNKNOWN_VARIANT).start().value("dangling", "")


@shows(_unknown_variant, correct="GENERAL", faulty="FLAG_NOT_FOUND", fixed=RuleChecking)
class UnknownVariantIsAMissingFlag(RuleChecking):
    unknown_variant = FlagNotFoundError


@shows(_unknown_variant, correct="GENERAL", faulty="PARSE_ERROR", fixed=RuleChecking)
class UnknownVariantIsAParseError(RuleChecking):
    unknown_variant = ParseError


@shows(_unknown_variant, correct="GENERAL", faulty="TYPE_MISMATCH", fixed=RuleChecking)
class UnknownVariantIsAMismatch(RuleChecking):
    unknown_variant = TypeMismatchError


@shows(
    lambda s: s.serve(BROKEN_RULE).start().value("broken", ""), correct="PARSE_ERROR", faulty="kept", fixed=RuleChecking
)
class BrokenRuleGivesTheDefaultVariant(RuleChecking):
    def on_broken_rule(self, flag: Flag) -> None:
        """Goes on as if no rule had matched."""
