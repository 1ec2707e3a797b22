"""Re-enactments on the in-memory reference provider."""

from __future__ import annotations

import contextlib
import queue
import threading
from typing import Any

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEvent, ProviderEventDetails
from openfeature.exception import FlagNotFoundError, GeneralError, ParseError, TypeMismatchError
from openfeature.flag_evaluation import Reason

from corpus.demonstrations import Stage, outcome, shows, soon
from corpus.rules import BROKEN_RULE, RuleChecking
from tck.core.flags import TARGETING_KEY, Flag, Rule
from tck.core.values import FlagType, type_of
from tck.reference.provider import MaybeContext, ReferenceProvider, Store

_GATE = Flag("gate", variants={"yes": True, "no": False}, default_variant="yes", rules=[Rule("plan", "free", "no")])


@shows(lambda s: s.start().value("shape", {}), correct={"sides": 4}, faulty="TYPE_MISMATCH")
class EveryObjectIsAMismatch(ReferenceProvider):
    def convert(self, value: Any, type: FlagType) -> Any:
        if type == "object":
            raise TypeMismatchError("the value is not a structure")
        return super().convert(value, type)


class _Message:
    def __init__(self, fields: Any) -> None:
        self.fields = fields


@shows(lambda s: isinstance(s.start().value("shape", {}), dict), correct=True, faulty=False)
class ObjectIsATransportMessage(ReferenceProvider):
    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        return _Message(value) if type == "object" else value


@shows(
    lambda s: s.start().value("shape", {}),
    correct={"sides": 4},
    faulty={"fields": {"sides": {"kind": "integer", "value": 4}}},
)
class ObjectIsInItsWireForm(ReferenceProvider):
    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        if not isinstance(value, dict):
            return value
        return {"fields": {name: {"kind": type_of(member), "value": member} for name, member in value.items()}}


@shows(
    lambda s: [
        s.serve(Flag("whole", value=2.0)).start().value("count", 0.0),
        s.value("whole", 0),
        s.value("whole", 0.0),
    ],
    correct=[3.0, 2, 2.0],
    faulty=["TYPE_MISMATCH", "TYPE_MISMATCH", 2.0],
)
class NumbersAreNotConverted(ReferenceProvider):
    def convert(self, value: Any, type: FlagType) -> Any:
        if type_of(value) != type:
            raise TypeMismatchError(f"the flag's type is not {type}")
        return value


@shows(
    lambda s: [s.serve(Flag("whole", value=2.0)).start().value("whole", 0.0), s.value("ratio", 0.0)],
    correct=[2.0, 0.5],
    faulty=["TYPE_MISMATCH", 0.5],
)
class WholeFloatIsAMismatch(ReferenceProvider):
    """The original's backend writes a whole float without a fraction."""

    def convert(self, value: Any, type: FlagType) -> Any:
        value = super().convert(value, type)
        if type == "float" and value.is_integer() and abs(value) < 2**31:
            raise TypeMismatchError("the flag's type is integer, not float")
        return value


@shows(lambda s: s.start().value("text", True), correct="TYPE_MISMATCH", faulty=False)
class AnyTextPassesAsABoolean(ReferenceProvider):
    def convert(self, value: Any, type: FlagType) -> Any:
        if type == "boolean" and isinstance(value, str):
            return value.lower() in ("1", "true", "on", "yes")
        return super().convert(value, type)


@shows(
    lambda s: [s.serve(_GATE, Flag("no", value=False)).start().value("gate", True, plan="free"), s.value("no", True)],
    correct=[False, False],
    faulty=["PARSE_ERROR", False],
)
class FalsyTargetedValueIsAParseError(ReferenceProvider):
    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        variant, reason = super().choose(flag, context)
        if reason == Reason.TARGETING_MATCH and not flag.variants[variant]:
            raise ParseError(f"there is no variant {variant!r}")
        return variant, reason


@shows(lambda s: s.serve(_GATE).start().value("gate", True), correct=True, faulty=False)
class NoMatchGivesTheLastVariant(ReferenceProvider):
    """The original kept the address of a loop's variable. The correct Go provider's variants have no order."""

    def choose(self, flag: Flag, context: MaybeContext) -> tuple[str | None, Reason]:
        variant, reason = super().choose(flag, context)
        return [*flag.variants][-1] if variant and reason == Reason.DEFAULT else variant, reason


@shows(
    lambda s: [outcome(s.down().start), s.value("on", False)],
    correct=["GENERAL", "PROVIDER_NOT_READY"],
    faulty=["GENERAL", "FLAG_NOT_FOUND"],
)
class NoConfigurationIsAMissingFlag(ReferenceProvider):
    has_failed = False

    def fail_to_start(self) -> None:
        self.has_failed = True
        super().fail_to_start()

    def find(self, key: str) -> Flag:
        if self.flags is None and self.has_failed:
            raise FlagNotFoundError(f"there is no flag {key!r}")
        return super().find(key)


def _context_after_an_evaluation(stage: Stage) -> object:
    context = EvaluationContext("ann")
    stage.start().provider.resolve_boolean_details("on", False, context)
    return context.targeting_key, dict(context.attributes)


@shows(_context_after_an_evaluation, correct=("ann", {}), faulty=(None, {TARGETING_KEY: "ann"}))
class CallersContextIsRewritten(ReferenceProvider):
    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        if context is not None:
            context.attributes[TARGETING_KEY], context.targeting_key = context.targeting_key, None
        return super().attributes(context)


@shows(
    lambda s: [s.start().value("aimed", "", "ann"), s.value("aimed", "", plan="pro")],
    correct=["hit", "hit"],
    faulty=["miss", "miss"],
)
class ContextIsSentEmpty(ReferenceProvider):
    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        return {}


@shows(lambda s: s.start().value("on", False, team=None), correct=True, faulty="TypeError")
class NullAttributeRaises(ReferenceProvider):
    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        attributes = super().attributes(context)
        pending = list(attributes.values())
        for member in pending:
            if member is None:
                raise TypeError("a null cannot be encoded")
            pending += member.values() if isinstance(member, dict) else member if isinstance(member, list) else ()
        return attributes


@shows(
    lambda s: [s.start().value("on", False, "ann", anonymous=False), s.value("on", False, "ann")],
    correct=[True, True],
    faulty=[True, "KeyError"],
)
class OptionalAttributeIsRequired(ReferenceProvider):
    """The original refused a context without a targeting key on purpose, so those are left alone."""

    def attributes(self, context: MaybeContext) -> dict[str, Any]:
        attributes = super().attributes(context)
        if TARGETING_KEY in attributes:
            attributes["anonymous"] = bool(attributes["anonymous"])
        return attributes


@shows(lambda s: hasattr(s.provider.get_metadata(), "name"), correct=True, faulty=False)
class ProviderMetadataIsADictionary(ReferenceProvider):
    def get_metadata(self) -> Any:
        return {"name": super().get_metadata().name}


@shows(lambda s: s.start().down().up().events, correct=["READY", "STALE", "READY"], faulty=["READY"])
class OutageAndRecoveryAreSilent(ReferenceProvider):
    def on_outage(self) -> None:
        """Stays connected in name, so the recovery is not announced either."""


@shows(
    lambda s: [s.start().value("on", False), soon(lambda: s.value("on", False) is True)],
    correct=[True, True],
    faulty=["FLAG_NOT_FOUND", True],
)
class StartDoesNotWaitForFlags(ReferenceProvider):
    # About the time that a new channel needs for its first payload.
    LOADING_SECONDS = 0.1
    loading: threading.Timer | None = None

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.loading = threading.Timer(self.LOADING_SECONDS, lambda: None)
        self.loading.start()
        super().initialize(evaluation_context)

    def shutdown(self) -> None:
        if self.loading:
            self.loading.cancel()
            self.loading.join()
        super().shutdown()

    def find(self, key: str) -> Flag:
        if self.loading and self.loading.is_alive():
            raise FlagNotFoundError(f"there is no flag {key!r}")
        return super().find(key)


def _changes_heard_by_a_slow_handler(stage: Stage) -> bool:
    heard = []
    stage.start().provider.attach(lambda *event: (threading.Event().wait(0.1), heard.append(event)))
    for number in range(4):
        stage.serve(Flag("count", value=10 + number))
    return soon(lambda: len(heard) == 4, 1)


@shows(_changes_heard_by_a_slow_handler, correct=True, faulty=False)
class BurstOfEventsOverflowsTheQueue(ReferenceProvider):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.waiting: queue.Queue[tuple[ProviderEvent, ProviderEventDetails]] = queue.Queue(1)
        self.delivering = threading.Lock()
        self.is_started = False

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        self.is_started = False
        try:
            super().initialize(evaluation_context)
        finally:
            self.is_started = True

    def emit(self, event: ProviderEvent, details: ProviderEventDetails) -> None:
        if not self.is_started:
            super().emit(event, details)
            return
        with contextlib.suppress(queue.Full):
            self.waiting.put_nowait((event, details))
            threading.Thread(target=self.deliver, daemon=True).start()

    def deliver(self) -> None:
        with self.delivering:
            super().emit(*self.waiting.get_nowait())


@shows(
    lambda s: s.serve(BROKEN_RULE).start().value("broken", ""),
    correct="PARSE_ERROR",
    faulty="GENERAL",
    fixed=RuleChecking,
)
class BrokenRuleIsAGeneralError(RuleChecking):
    def on_broken_rule(self, flag: Flag) -> None:
        raise GeneralError("the rule failed")
