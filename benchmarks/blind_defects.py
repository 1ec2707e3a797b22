"""Providers that are each wrong in one narrow way. A model wrote them without sight of the scenarios or of `tck explore`."""  # noqa: E501

from __future__ import annotations

import contextlib
import copy
import dataclasses
import json
from datetime import datetime
from typing import Any
from urllib.parse import quote

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import FlagNotFoundError, GeneralError, OpenFeatureError
from openfeature.flag_evaluation import Reason
from openfeature.hook import Hook

from tck.core.flags import TARGETING_KEY, Flag, FlagSet
from tck.core.values import FlagType
from tck.reference.networked import Body, Connection, HttpReply, NetworkedProvider, Unreachable
from tck.reference.provider import Details, MaybeContext, ReferenceProvider, Store

_Choice = tuple[str | None, Reason]


class AnonymousContextIgnored(ReferenceProvider):
    """A context without a targeting key loses all of its attributes."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) if context and context.targeting_key else {}


class FloatAttributesAsText(ReferenceProvider):
    """Float attributes are turned into text, so rules on them never match."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        return {name: str(value) if isinstance(value, float) else value for name, value in given.items()}


class CacheKeyOmitsAttributeNames(ReferenceProvider):
    """The cache key holds the attributes' values but not their names."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._choices: dict[tuple[str, str], tuple[Flag, _Choice]] = {}

    def choose(self, flag: Flag, context: MaybeContext) -> _Choice:
        key = flag.key, repr(list(self.attributes(context).values()))
        entry = self._choices.get(key)
        if entry is None or entry[0] is not flag:
            entry = self._choices[key] = flag, super().choose(flag, context)
        return entry[1]


class CacheSurvivesReconnect(ReferenceProvider):
    """Flags that were read before an outage stay cached after it, though they changed meanwhile."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._found: dict[str, tuple[int, Flag]] = {}
        self._generation = 0

    def on_flags(self, flags: FlagSet) -> None:
        if self.connected:
            self.flags, before = flags, self.flags or FlagSet()
            self._generation += 1
            if changed := before.keys_that_differ(flags):
                self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=changed))
        else:
            super().on_flags(flags)

    def find(self, key: str) -> Flag:
        generation, entry = self._generation, self._found.get(key)
        if entry is None or entry[0] != generation:
            entry = self._found[key] = generation, super().find(key)
        return entry[1]

    def shutdown(self) -> None:
        super().shutdown()
        self._generation += 1


class ChangeEventOmitsDeletedFlags(ReferenceProvider):
    """A deleted flag is left out of `flags_changed`."""

    def emit_provider_configuration_changed(self, details: ProviderEventDetails) -> None:
        kept = [key for key in details.flags_changed or () if key in (self.flags or ())]
        super().emit_provider_configuration_changed(dataclasses.replace(details, flags_changed=kept))


class StaleOnlyOnce(ReferenceProvider):
    """The guard against repeated STALE events is never reset, so a second outage is not announced."""

    _announced = False

    def emit_provider_stale(self, details: ProviderEventDetails) -> None:
        if not self._announced:
            self._announced = True
            super().emit_provider_stale(details)


class SilentRecoveryFromFailedStart(ReferenceProvider):
    """After a failed start it gets its flags but emits no READY, so its status stays ERROR."""

    def fail_to_start(self) -> None:
        self._start_failed = True
        super().fail_to_start()

    def emit_provider_ready(self, details: ProviderEventDetails) -> None:
        if not vars(self).pop("_start_failed", False):
            super().emit_provider_ready(details)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(item) for name, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


class NullMembersDropped(ReferenceProvider):
    """Members of an object value that are null are left out."""

    def convert(self, value: Any, type: FlagType) -> Any:
        return _without_nulls(super().convert(value, type))


class ShallowCopyOfObjects(ReferenceProvider):
    """Object values are copied one level deep, so a caller's change to a nested part reaches later callers."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._decoded: dict[tuple[str, str], tuple[Flag, Any]] = {}

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        if type != "object" or details.variant is None:
            return details
        flag, entry = self.find(key), self._decoded.get((key, details.variant))
        if entry is None or entry[0] is not flag:
            entry = self._decoded[key, details.variant] = flag, details.value
        return dataclasses.replace(details, value=copy.copy(entry[1]))


class ShutdownInOutageStaysSubscribed(ReferenceProvider):
    """A shutdown while disconnected does not unsubscribe, so it comes back to life with the store."""

    def shutdown(self) -> None:
        if self.connected:
            self.store.unsubscribe(self)
        self.flags, self.connected = None, False


class FalsyMetadataDropped(ReferenceProvider):
    """Flag metadata entries that are false, zero or empty are left out."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        kept = {name: value for name, value in details.flag_metadata.items() if value}
        return dataclasses.replace(details, flag_metadata=kept)


class _ExposureHook(Hook):
    def __init__(self) -> None:
        self.latest = ""

    def after(self, hook_context: Any, details: Any, hints: Any) -> None:
        self.latest = hook_context.flag_key + ":" + details.variant


class HookNeedsVariant(ReferenceProvider):
    """Its `after` hook raises when there is no variant, which turns a disabled flag into an error."""

    def get_provider_hooks(self) -> list[Hook]:
        return [_ExposureHook()]


class AsyncFloatLosesContext(ReferenceProvider):
    """The async float resolver does not pass the context on."""

    async def resolve_float_details_async(
        self, flag_key: str, default_value: Any, evaluation_context: MaybeContext = None
    ) -> Details:
        return self.resolve_float_details(flag_key, default_value)


class TargetingKeyWrittenIntoContext(ReferenceProvider):
    """It adds the targeting key to the attributes of the caller's own context."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        if context and context.targeting_key is not None and isinstance(context.attributes, dict):
            context.attributes[TARGETING_KEY] = context.targeting_key
        return super().attributes(context)


class LastRuleWins(ReferenceProvider):
    """When several rules match, the last one is served instead of the first."""

    def choose(self, flag: Flag, context: MaybeContext) -> _Choice:
        variant, reason = super().choose(flag, context)
        if reason == Reason.TARGETING_MATCH:
            attributes = self.attributes(context)
            variant = [rule.variant for rule in flag.rules if rule.matches(attributes)][-1]
        return variant, reason


class RulesOutrankDisabled(ReferenceProvider):
    """A disabled flag is still served to contexts that match one of its rules."""

    def choose(self, flag: Flag, context: MaybeContext) -> _Choice:
        if rule := flag.matching_rule(self.attributes(context)):
            return rule.variant, Reason.TARGETING_MATCH
        return super().choose(flag, context)


class MatchOfDefaultVariantUnreported(ReferenceProvider):
    """A rule that matches and names the default variant is reported as DEFAULT."""

    def choose(self, flag: Flag, context: MaybeContext) -> _Choice:
        variant, reason = super().choose(flag, context)
        if reason == Reason.TARGETING_MATCH and variant == flag.default_variant:
            return variant, Reason.DEFAULT
        return variant, reason


class BooleanPassesAsFloat(ReferenceProvider):
    """A boolean flag that is asked for as a float gives 1.0 or 0.0 instead of a type mismatch."""

    def convert(self, value: Any, type: FlagType) -> Any:
        if type == "float" and isinstance(value, bool):
            return float(value)
        return super().convert(value, type)


class EmptyObjectGivesDefault(ReferenceProvider):
    """An empty object or list is replaced by the caller's default."""

    def resolve(self, type: FlagType, key: str, default: Any, context: MaybeContext) -> Details:
        details = super().resolve(type, key, default, context)
        return dataclasses.replace(details, value=details.value or default) if type == "object" else details


class StringsAreTrimmed(ReferenceProvider):
    """String values lose their leading and trailing white space."""

    def convert(self, value: Any, type: FlagType) -> Any:
        converted = super().convert(value, type)
        return converted.strip() if type == "string" else converted


class MetadataOnlyChangeIgnored(ReferenceProvider):
    """An update that changes nothing but flag metadata is taken for a duplicate and dropped."""

    def _digest(self, flags: FlagSet) -> dict[str, str]:
        return {key: repr(flag.to_flagd() | {"metadata": None}) for key, flag in flags.items()}

    def on_flags(self, flags: FlagSet) -> None:
        if not self.connected or self._digest(self.flags or FlagSet()) != self._digest(flags):
            super().on_flags(flags)


class EmptyFlagSetIgnored(ReferenceProvider):
    """An update with no flags is skipped, so the last flag to be deleted is still served."""

    def on_flags(self, flags: FlagSet) -> None:
        super().on_flags(flags or self.flags or flags)


class ChangedKeysAccumulate(ReferenceProvider):
    """Each change event also lists the flags of all earlier changes."""

    _changed: tuple[str, ...] = ()

    def emit_provider_configuration_changed(self, details: ProviderEventDetails) -> None:
        self._changed = tuple(dict.fromkeys([*self._changed, *(details.flags_changed or ())]))
        super().emit_provider_configuration_changed(dataclasses.replace(details, flags_changed=list(self._changed)))


class StartContextOverridesCall(ReferenceProvider):
    """Attributes that were given to `initialize` override those of each evaluation."""

    _start_context: MaybeContext = None

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self._start_context = evaluation_context
        super().initialize(evaluation_context)

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return super().attributes(context) | super().attributes(self._start_context)


class ShutdownUnsubscribesSiblings(ReferenceProvider):
    """Shutting one instance down stops the updates of every other instance on the same store."""

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        vars(self.store).setdefault("_listeners", []).append(self)
        super().initialize(evaluation_context)

    def shutdown(self) -> None:
        if self in vars(self.store).get("_listeners", ()):
            for listener in vars(self.store).pop("_listeners"):
                self.store.unsubscribe(listener)
        super().shutdown()


class KeysFoldCase(ReferenceProvider):
    """Flags are indexed by lower-case key, so keys that differ only in case reach the same flag."""

    def find(self, key: str) -> Flag:
        index = {name.lower(): name for name in self.flags or ()}
        return super().find(index.get(key.lower(), key))


class PollerDiesOnBadReply(NetworkedProvider):
    """A poll that gets an error status or broken JSON ends the polling for good."""

    def keep_polling(self) -> None:
        with contextlib.closing(self.polling_connection):
            stopping = self.stopping
            while not stopping.wait(self.pause()):
                try:
                    self.poll()
                except (Unreachable, OpenFeatureError) as error:
                    if not stopping.is_set():
                        self.on_outage(str(error))
                    if isinstance(error, OpenFeatureError):
                        return


class AnyNotFoundIsMissingFlag(NetworkedProvider):
    """A proxy's 404 page is reported as FLAG_NOT_FOUND."""

    def error(self, status: int, body: Body) -> OpenFeatureError:
        if status == 404 and not body:
            return FlagNotFoundError("the flag was not found")
        return super().error(status, body)


class PercentInKeyNotEscaped(NetworkedProvider):
    """A percent sign in a key is taken as already escaped, so the key can reach another flag."""

    def path(self, key: str) -> str:
        return super().path("") + quote(key, safe="%", errors="replace")


class TrackWithDetailsNeedsContext(NetworkedProvider):
    """`track` raises when it is given details but no context."""

    def event(self, name: str, context: Any, details: Any) -> Body:
        event = super().event(name, context, details)
        return event | {"subject": context.targeting_key} if details else event


class NoPauseWhileDisconnected(NetworkedProvider):
    """While disconnected it polls again at once, unless the server asks for a pause."""

    def pause(self) -> float:
        return super().pause() if self.connected or self.retry_after else 0


class NestedDatetimeRefused(NetworkedProvider):
    """Only top-level datetimes are converted, so one inside a structure fails the evaluation."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        given = super().attributes(context)
        return {name: value.isoformat() if isinstance(value, datetime) else value for name, value in given.items()}

    def plain(self, attribute: Any) -> Any:
        if isinstance(attribute, datetime):
            raise TypeError("a datetime is not JSON serializable")
        return super().plain(attribute)


class EtagSurvivesShutdown(NetworkedProvider):
    """Shutdown keeps the ETag but not the flags, so a second start gets a 304 and fails."""

    def shutdown(self) -> None:
        self.stop_polling()
        self.snapshot, self.connected = None, False


class RetryAfterSticks(NetworkedProvider):
    """One Retry-After becomes the polling interval for good."""

    def pause(self) -> float:
        return max(self.poll_interval, self.retry_after)


class OutageServesUntargetedAnswer(NetworkedProvider):
    """In an outage a flag with rules gives everyone the answer that was polled without a context."""

    def last_known(self, key: str, why: str) -> Body:
        for answer in (self.snapshot or {}).get("flags", ()):
            if answer["key"] == key and "errorCode" not in answer:
                return dict(copy.deepcopy(answer), reason="STALE")
        raise GeneralError(why)


class RepliesReadAsLatin1(NetworkedProvider):
    """Replies are decoded as Latin-1, which garbles text that is not ASCII."""

    def parse(self, reply: HttpReply) -> Body:
        text = json.dumps(super().parse(reply), ensure_ascii=False)
        return dict(json.loads(text.encode(errors="replace").decode("latin-1")))


class TrackedZeroDropped(NetworkedProvider):
    """A tracking event whose value is zero is sent without a value."""

    def event(self, name: str, context: MaybeContext, details: Any) -> Body:
        event = super().event(name, context, details)
        if not event.get("value"):
            event.pop("value", None)
        return event


class EvaluationTimeoutInMilliseconds(NetworkedProvider):
    """Evaluations pass their timeout in milliseconds where seconds are meant, and so hang on a silent server."""

    def send(self, path: str, body: bytes) -> HttpReply:
        if path == "/events":
            return super().send(path, body)
        with contextlib.closing(Connection(self.url, self.timeout * 1000)) as connection:
            return connection.post(path, body)


class DatetimeOffsetDiscarded(NetworkedProvider):
    """A datetime is sent as its local clock time marked as UTC, whatever its zone."""

    def plain(self, attribute: Any) -> Any:
        if isinstance(attribute, datetime):
            return attribute.replace(tzinfo=None).isoformat() + "Z"
        return super().plain(attribute)


class ReconnectForgetsBaseline(NetworkedProvider):
    """A change that was made during an outage is served afterwards, but never announced."""

    def on_snapshot(self, snapshot: Body) -> None:
        if not self.connected:
            self.snapshot = snapshot
        super().on_snapshot(snapshot)
