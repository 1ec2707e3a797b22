"""Judges whether a driver keeps the protocol. Its provider's answers are not judged."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tck.core.status import CheckStatus
from tck.core.values import decode, same, show
from tck.providers.driver.check.result import CheckedDriver, DriverCheck, DriverFeatures, DriverSdk
from tck.providers.driver.features import FEATURES, Source, names_from

_Breach = tuple[CheckStatus, str] | None


@dataclass(frozen=True)
class _ProtocolRule:
    """A rule of the protocol. If it has no `judge`, any well-formed response keeps it.

    It does not apply to a language that cannot express the capability `needs`.
    """

    text: str
    judge: Callable[[Any], _Breach] = lambda seen: None
    needs: str | None = None


def judge_driver(name: str, probes: Mapping[str, Any]) -> CheckedDriver:
    runtime = probes["handshake"].get("seen", {})
    limits = runtime.get("inexpressible", ())
    rules = _rules(one_number_type="@numeric-coercion" in limits)
    if runtime.get("is_client_side"):
        rules["context"] = _ProtocolRule("It sets the context, and reports the status and events that follow", _changed)
    checks = [_check(id, rule, probes.get(id), limits) for id, rule in rules.items()]
    sdk = DriverSdk(name=runtime["sdk"], version=runtime["sdk_version"]) if runtime else None
    features = _features(runtime["features"], runtime["announced"], runtime["unexamined"]) if runtime else None
    return CheckedDriver(name=name, language=runtime.get("language"), sdk=sdk, checks=checks, features=features)


def _features(present: Sequence[str], announced: Sequence[str] | None, unexamined: Sequence[str]) -> DriverFeatures:
    known = [feature.name for feature in FEATURES]
    return DriverFeatures(
        is_announced=announced is not None,
        present=[name for name in known if name in present],
        lacking=[name for name in names_from(Source.VERSION_1, Source.ANNOUNCED) if name not in present],
        unknown=[name for name in announced or () if name not in known],
        unexamined=list(unexamined),
    )


def _check(name: str, rule: _ProtocolRule, probe: Any, limits: Sequence[str]) -> DriverCheck:
    check = partial(DriverCheck, name=name, rule=rule.text)
    if probe is None:
        return check(status=CheckStatus.INCONCLUSIVE, reason="It was not tried, since the handshake failed.")
    if rule.needs in limits:
        return check(status=CheckStatus.NOT_APPLICABLE, reason=f"The language cannot express {rule.needs}.")
    if "problem" in probe:
        return check(status=CheckStatus(probe["problem"]), reason=probe["text"], stderr=probe["stderr"])
    status, reason = rule.judge(probe["seen"]) or (CheckStatus.HOLDS, None)
    return check(status=status, reason=reason)


def _rules(*, one_number_type: bool) -> dict[str, _ProtocolRule]:
    echoed = partial(_echoed, one_number_type=one_number_type)
    return {
        "handshake": _ProtocolRule("It names its protocol version, language and SDK"),
        "scalars": _ProtocolRule("Null, booleans, numbers and text come back unchanged", echoed),
        "whole-floats": _ProtocolRule("10.0 stays a float", echoed, "@numeric-coercion"),
        "large-integers": _ProtocolRule("Integers up to 2^53 - 1 stay exact", echoed, "@large-integers"),
        "datetimes": _ProtocolRule("A datetime stays the same instant", echoed),
        "structures": _ProtocolRule("Structures keep their members, null ones too", echoed),
        "text": _ProtocolRule("Any text survives, in a line of a megabyte too", echoed),
        "unknown-member": _ProtocolRule("It ignores a member that it does not know"),
        "unknown-request": _ProtocolRule("It answers an unknown request with an error, and goes on", _refused),
        "end-of-input": _ProtocolRule("It exits when its input ends", _exited),
        "start": _ProtocolRule("It registers a provider, and reports the status and the event that follow", _started),
        "events": _ProtocolRule("It keeps events for asking again, and waits for a new one", _kept_events),
        "types": _ProtocolRule("A default of each type comes back as that type", _typed),
        "batch": _ProtocolRule("A batch is answered in order", _in_order),
        "together": _ProtocolRule("Overlapping evaluations are answered in order", _in_order),
        "manners": _ProtocolRule("It evaluates in each manner that it announces"),
        "hooks": _ProtocolRule("It reports on the provider's hooks"),
        "tracking": _ProtocolRule("It tracks, with and without details", needs="@tracking"),
        "watching": _ProtocolRule("It takes a request to evaluate at each change event"),
        "lifecycle": _ProtocolRule("It shuts down, looks for leaks and initialises again"),
        "fresh-start": _ProtocolRule("A new provider has none of the last one's events", _started),
    }


def _pairs(seen: Any) -> list[tuple[Any, Any]]:
    return list(zip(decode(seen["sent"]), decode(seen["back"]), strict=True))


def _echoed(seen: Any, *, one_number_type: bool) -> _Breach:
    for sent, back in _pairs(seen):
        if not same(sent, back, one_number_type=one_number_type):
            return CheckStatus.BROKEN, f"{show(sent, 80)} came back as {show(back, 80)}."
    return None


def _refused(seen: Any) -> _Breach:
    return None if seen["refused"] else (CheckStatus.BROKEN, "It answered with a result.")


def _exited(seen: Any) -> _Breach:
    return None if seen["left"] else (CheckStatus.BROKEN, "It went on running, and had to be killed.")


def _started(seen: Any) -> _Breach:
    before, status = seen["before"], seen["status"]
    if before:
        return CheckStatus.BROKEN, f"It had events before the provider was registered: {show(before)}."
    if seen["raised"] or status != "ready":
        return (
            CheckStatus.INCONCLUSIVE,
            f"The provider did not get ready: {seen['raised'] or f'its status is {status}'}.",
        )
    return (
        None if "ready" in seen["kinds"] else (CheckStatus.BROKEN, "The status is ready, and there is no ready event.")
    )


def _changed(seen: Any) -> _Breach:
    if seen["raised"] or not seen["ended"] or "error" in seen["kinds"]:
        return (
            CheckStatus.INCONCLUSIVE,
            f"The provider's change of context did not succeed: {seen['raised'] or show(seen['kinds'])}.",
        )
    if seen["status"] == "reconciling":
        return CheckStatus.BROKEN, "It said that the change had ended, and the status is still reconciling."
    if "context-changed" not in seen["kinds"]:
        return CheckStatus.BROKEN, f"The change ended, and there is no context-changed event: {show(seen['kinds'])}."
    return None if seen["watched"] else (CheckStatus.BROKEN, "It did not evaluate the watched request at that event.")


def _kept_events(seen: Any) -> _Breach:
    if seen["again"][: len(seen["first"])] != seen["first"]:
        return CheckStatus.BROKEN, f"The events were {show(seen['first'])}, and then {show(seen['again'])}."
    if not seen["newer"] and seen["waited"] < seen["wait"] / 2:
        return CheckStatus.BROKEN, f"With no new event, it answered at once instead of waiting {seen['wait']:g} s."
    return None


def _typed(seen: Any) -> _Breach:
    for sent, back in _pairs(seen):
        if not same(sent, back):
            return _no_default(sent, back)
        if type(sent) is not type(back):
            return CheckStatus.BROKEN, f"The default {show(sent)} came back as {show(back)}."
    return None


def _in_order(seen: Any) -> _Breach:
    if not (wrong := [(sent, back) for sent, back in _pairs(seen) if sent != back]):
        return None
    sent, back = wrong[0]
    if sorted(map(show, seen["back"])) == sorted(map(show, seen["sent"])):
        return CheckStatus.BROKEN, f"The answer with {show(back)} stood in the place of the one with {show(sent)}."
    return _no_default(sent, back)


def _no_default(sent: Any, back: Any) -> _Breach:
    return (
        CheckStatus.INCONCLUSIVE,
        f"A missing flag gave {show(back, 80)} for the default {show(sent)}. That may be the provider's fault.",
    )
