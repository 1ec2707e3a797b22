"""Judges whether a driver keeps the protocol. Its provider's answers are not judged."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Any

from tck.core.status import CheckStatus
from tck.core.values import decode, same, show
from tck.providers.driver.check.reach import reach_of
from tck.providers.driver.check.result import CheckedDriver, DriverCheck, DriverFeatures, DriverSdk
from tck.providers.driver.features import FEATURES, lacks_of
from tck.suite.scenarios import Scenario

_Breach = tuple[CheckStatus, str] | None


@dataclass(frozen=True)
class _ProtocolRule:
    """A rule of the protocol. If it has no `judge`, any well-formed response keeps it.

    It tries those of `features` that a driver has, and does not apply to one with none of them. Nor does it apply to a
    language that cannot express the capability `needs`.
    """

    text: str
    judge: Callable[[Any], _Breach] = lambda seen: None
    features: str = "core"
    needs: str | None = None


def judge_driver(name: str, probes: Mapping[str, Any], scenarios: Sequence[Scenario]) -> CheckedDriver:
    """`scenarios` are those of the full suite, to count how many the driver admits."""
    runtime = probes["handshake"].get("seen", {})
    limits, present = set(runtime.get("inexpressible", ())), set(runtime.get("features", ["core"]))
    rules = _rules(one_number_type="@numeric-coercion" in limits or "tagged" not in present)
    if runtime.get("is_client_side"):
        text = "It sets the context, and reports the status and events that follow"
        rules["context"] = _ProtocolRule(text, _changed, "client")
    checks = [_check(id, rule, probes.get(id), limits, present) for id, rule in rules.items()]
    if not runtime:
        return CheckedDriver(name=name, language=None, sdk=None, checks=checks)
    features = _features(runtime, [(rules[check.name].features.split(), check.status) for check in checks])
    return CheckedDriver(
        name=name,
        language=runtime["language"],
        sdk=DriverSdk(name=runtime["sdk"], version=runtime["sdk_version"]),
        checks=checks,
        features=features,
        reach=reach_of(scenarios, {*runtime["lacks"], *features.broken}, limits),
    )


def _features(runtime: Mapping[str, Any], tried: Sequence[tuple[Sequence[str], CheckStatus]]) -> DriverFeatures:
    known, announced = [feature.name for feature in FEATURES], runtime["announced"]
    present = [name for name in known if name in runtime["features"]]
    statuses = {
        name: {status for names, status in tried if name in names} - {CheckStatus.NOT_APPLICABLE} for name in present
    }
    return DriverFeatures(
        is_announced=announced is not None,
        present=present,
        working=[name for name in present if statuses[name] == {CheckStatus.HOLDS}],
        broken=[name for name in present if CheckStatus.BROKEN in statuses[name]],
        lacking=list(lacks_of(set(present), runtime["language"])),
        unknown=[name for name in announced or () if name not in known],
        unexamined=list(runtime["unexamined"]) if "leaks" in present else [],
    )


def _check(name: str, rule: _ProtocolRule, probe: Any, limits: Set[str], present: Set[str]) -> DriverCheck:
    check = partial(DriverCheck, name=name, rule=rule.text)
    if probe is None:
        return check(status=CheckStatus.INCONCLUSIVE, reason="It was not tried, since the handshake failed.")
    if rule.needs in limits:
        return check(status=CheckStatus.NOT_APPLICABLE, reason=f"The language cannot express {rule.needs}.")
    if present.isdisjoint(features := rule.features.split()):
        return check(status=CheckStatus.NOT_APPLICABLE, reason=f"The driver lacks {', '.join(features)}.")
    if "problem" in probe:
        return check(status=CheckStatus(probe["problem"]), reason=probe["text"], stderr=probe["stderr"])
    status, reason = rule.judge(probe["seen"]) or (CheckStatus.HOLDS, None)
    return check(status=status, reason=reason)


def _rules(*, one_number_type: bool) -> dict[str, _ProtocolRule]:
    echoed, rule = partial(_echoed, one_number_type=one_number_type), _ProtocolRule
    return {
        "handshake": rule("It names its protocol version, language and SDK"),
        "scalars": rule("Null, booleans, numbers and text come back unchanged", echoed, "echo"),
        "whole-floats": rule("10.0 stays a float", echoed, "tagged", "@numeric-coercion"),
        "large-integers": rule("Integers up to 2^53 - 1 stay exact", echoed, "echo", "@large-integers"),
        "datetimes": rule("A datetime stays the same instant", echoed, "tagged"),
        "structures": rule("Structures keep their members, null ones too", echoed, "echo"),
        "text": rule("Any text survives, in a line of a megabyte too", echoed, "echo"),
        "unknown-member": rule("It ignores a member that it does not know", features="echo"),
        "unknown-request": rule("It answers an unknown request with an error, and goes on", _refused),
        "end-of-input": rule("It exits when its input ends", _exited),
        "start": rule("It registers a provider, with the status and event that follow", _started, "core status events"),
        "answers": rule("A flag's value comes back, and an error code by its spec name", _answered),
        "types": rule("A default of each type comes back as that type", _typed),
        "name": rule("It reads the name of a provider that is not registered", features="metadata"),
        "package": rule("It looks for the provider's package", features="version"),
        "events": rule("It keeps events for asking again", _kept_events, "events"),
        "batch": rule("A batch is answered in order", _in_order, "batch"),
        "together": rule("Overlapping evaluations are answered in order", _in_order, "together"),
        "manners": rule("It evaluates in each manner that it announces", features="direct minimal async tamper"),
        "hooks": rule("It reports on the provider's hooks", features="hooks"),
        "tracking": rule("It tracks, with and without details", features="track", needs="@tracking"),
        "watching": rule("It takes a request to evaluate at each change event", features="watch"),
        "event-loop": rule("It ends its event loop, and watches it", features="endLoop holdsLoop"),
        "lifecycle": rule(
            "It shuts down, looks for leaks and initialises again", features="drop shutdown initialize leaks blockers"
        ),
        "second-provider": rule("The first provider still answers after a second one", _in_order, "swap"),
        "fresh-start": rule("A new provider has none of the last one's events", _started, "events"),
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
    if seen["raised"] or status not in ("ready", None):
        return (
            CheckStatus.INCONCLUSIVE,
            f"The provider did not get ready: {seen['raised'] or f'its status is {status}'}.",
        )
    if seen["kinds"] is not None and "ready" not in seen["kinds"]:
        return CheckStatus.BROKEN, "The provider got ready, and there is no ready event."
    return None


def _answered(seen: Any) -> _Breach:
    value, error, code = decode(seen["back"])
    if value != "hi" or error:
        problem = f'string-flag gave {show(value, 80)}{f" with {show(error, 200)}" * bool(error)}, and not "hi".'
    elif not (isinstance(code, str) and re.fullmatch("[A-Z_]+", code)):
        problem = f'A missing flag gave the "errorCode" {show(code, 80)}, and not a name such as "FLAG_NOT_FOUND".'
    else:
        return None
    return CheckStatus.INCONCLUSIVE, f"{problem} That may be the provider's fault."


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
