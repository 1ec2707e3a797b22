"""Writes and reads the driver protocol's JSON.

The readers raise ValueError for a malformed result, so that a missing member is never taken for good behaviour.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tck.core.adoption import Endpoint, PortKey
from tck.core.capabilities import DECLARABLE
from tck.core.flags import FlagSet, Rule
from tck.core.observations import Call, Context, Evaluation, Event, Request
from tck.core.redaction import TOO_LONG, Opaque
from tck.core.values import decode, encode, show
from tck.providers.driver.features import FEATURES, Source, features_of, lacks_of, names_from
from tck.providers.harness import LEFTOVERS, Package, Runtime, Tracking

PROTOCOL_VERSION = 1
MAX_LINE_BYTES = 64 * 1024 * 1024
# Outside the protocol: the Python driver sends these when its debugger's prompt opens and closes.
PROMPT_LINES = {True: b'{"prompt":true}\n', False: b'{"prompt":false}\n'}
EXPORTS = names_from(Source.EXPORTED)
# The requests whose result is a call.
CALLS = (
    "build",
    "register",
    "initialize",
    "shutdown",
    "metadata",
    "hooks",
    "track",
    "leaks",
    "blockers",
    "setContext",
    "holdsLoop",
)

# The members of an answer or an event that may hold any value.
VALUE_MEMBERS = ("value", "variant", "reason", "errorCode", "errorMessage", "metadata", "flagsChanged", "message")

# Caches the JSON of the latest flag set. Most scenarios have the same flags, and send them twice.
_latest: dict[str, Any] = {}

# The languages that a report's envelope admits.
_LANGUAGES = ("go", "java", "javascript", "dotnet", "python", "php", "ruby", "kotlin", "swift", "rust", "other")
_STATUSES = ("not-ready", "ready", "reconciling", "stale", "error", "fatal")
_PARADIGMS = ("server", "client")
_STAGES = ("before", "after", "error", "finally")
_UNSTATED = "unknown, since the driver does not say what it examines"
_MAX_OVERLOOKED = 300  # A run prints them in one line.


def reply_line(reply: dict[str, Any]) -> bytes:
    """Encodes a reply as one line. Values that would exceed the protocol's limit are left out."""
    if len(line := _compact(reply)) >= MAX_LINE_BYTES - 1:
        line = _compact(_shrunk(reply, MAX_LINE_BYTES // 2))
    return line.encode() + b"\n"


def _compact(data: Any) -> str:
    return json.dumps(data, separators=(",", ":"))


def _shrunk(data: Any, room: int, name: str = "") -> Any:
    """Replaces each part that exceeds its share of `room`. Truncating it instead could leave half a secret."""
    if len(_compact(data)) <= max(room, 1000):
        return data
    if name in VALUE_MEMBERS:
        return encode(Opaque(type(data).__name__, TOO_LONG))
    if isinstance(data, list):
        return [_shrunk(item, room // len(data)) for item in data]
    if isinstance(data, dict):
        return {key: _shrunk(member, room // len(data), key) for key, member in data.items()}
    return f"({TOO_LONG})"


def flags_to_json(flags: FlagSet) -> dict[str, Any]:
    """Encodes flags as plain JSON, which a driver can pass to any reader of flagd's format."""
    if _latest.get("flags") is not flags:
        rules = {key: list(map(_rule_to_json, flag.rules)) for key, flag in flags.items()}
        _latest.update(flags=flags, json={"flags": flags.to_flagd(), "rules": rules})
    return dict(_latest["json"])


def _rule_to_json(rule: Rule) -> dict[str, Any]:
    return vars(rule) | ({} if rule.operator == Rule.operator else {"operator": rule.operator})


def flags_from_json(data: dict[str, Any]) -> FlagSet:
    flags = FlagSet.from_flagd(data["flags"])
    # Some rules cannot be recovered from their JSONLogic.
    lost = {key: rules for key, rules in data["rules"].items() if rules and not flags[key].rules}
    return flags.with_flags(flags[key].replace(rules=[Rule(**rule) for rule in rules]) for key, rules in lost.items())


def endpoint_to_json(endpoint: Endpoint) -> dict[str, Any]:
    urls = {
        key: endpoint.url(key[1], key[0]) if isinstance(key, tuple) else endpoint.url(key) for key in endpoint.ports
    }
    return flags_to_json(endpoint.flags) | {
        "host": endpoint.host,
        "ports": {_port_name(key): port for key, port in endpoint.ports.items()},
        "urls": {_port_name(key): url for key, url in urls.items()},
        "tmpPath": str(endpoint.tmp_path),
        **({"caFile": endpoint.ca_file} if endpoint.ca_file else {}),
    }


def endpoint_from_json(data: dict[str, Any]) -> Endpoint:
    ports = {_port_key(name): port for name, port in data["ports"].items()}
    return Endpoint(flags_from_json(data), data["host"], ports, None, lambda: Path(data["tmpPath"]), data.get("caFile"))


def tracking_to_json(tracking: Tracking) -> dict[str, Any]:
    data: dict[str, Any] = {"name": tracking.name, "via": tracking.via, "style": tracking.style}
    if tracking.context is not None:
        data["context"] = tracking.context.to_json()
    if tracking.details is not None:
        data["details"] = encode(dict(tracking.details))
    return data


def tracking_from_json(data: dict[str, Any]) -> Tracking:
    return Tracking(data["name"], context_in(data), decode(data.get("details")), data["via"], data["style"])


def context_in(data: dict[str, Any]) -> Context | None:
    return Context.from_json(data["context"]) if "context" in data else None


def _port_name(key: PortKey) -> str:
    return f"{key[0]}:{key[1]}" if isinstance(key, tuple) else str(key)


def _port_key(name: str) -> PortKey:
    service, _, port = name.rpartition(":")
    key = int(port) if port.isdecimal() else port
    return (service, key) if service else key


@dataclass(frozen=True)
class Handshake:
    """What a driver says of itself. `announced` is its own list of features, if it has one.

    `unexamined` names what its `leaks` cannot see.
    """

    runtime: Runtime
    features: frozenset[str]
    announced: Sequence[str] | None
    unexamined: tuple[str, ...]

    @property
    def exports(self) -> frozenset[str]:
        return self.features.intersection(EXPORTS)


def read_handshake(result: Any) -> Handshake:
    _expect(isinstance(result, dict), "the result", "an object", result)
    version, language, sdk = (result.get(name) for name in ("version", "language", "sdk"))
    if type(version) is not int or version != PROTOCOL_VERSION:
        raise ValueError(f"it speaks version {show(version, 40)}, and this release knows version {PROTOCOL_VERSION}")
    _expect(language in _LANGUAGES, '"language"', f"one of {', '.join(_LANGUAGES)}", language)
    is_named = isinstance(sdk, dict) and _is_text(sdk.get("name")) and _is_text(sdk.get("version"))
    _expect(is_named, '"sdk"', 'an object with a "name" and a "version"', sdk)
    limits, exports = result.get("inexpressible", {}), result.get("exports", [])
    are_reasons = isinstance(limits, dict) and all(tag in DECLARABLE and _is_text(why) for tag, why in limits.items())
    _expect(are_reasons, '"inexpressible"', "an object that gives a reason for each capability's tag", limits)
    _expect(_is_list_of(exports, EXPORTS.__contains__), '"exports"', f"a list among {', '.join(EXPORTS)}", exports)
    requests, announced = result.get("requests", []), result.get("features")
    _expect(_is_list_of(requests, _is_text), '"requests"', "a list of names", requests)
    _expect(announced is None or _is_list_of(announced, _is_text), '"features"', "a list of names", announced)
    paradigm = result.get("paradigm", "server")
    _expect(paradigm in _PARADIGMS, '"paradigm"', " or ".join(_PARADIGMS), paradigm)
    _expect("@client-side" not in limits, '"inexpressible"', 'without @client-side, which "paradigm" decides', limits)
    features = features_of(announced, requests, exports, is_client_side=paradigm == "client")
    # In version 1 as it was released, the lack of such a request was put down to the language.
    lacking = [one for one in FEATURES if one.name not in features and announced is None]
    ruled_out = {one.rules_out: f"the driver cannot {one.ability}" for one in lacking if one.rules_out}
    # Nor did such a driver have to say whether its language has a second event loop, interruptions or pages.
    lacks = lacks_of(features | {"endLoop", "interrupted", "insecurePage"} if announced is None else features, language)
    runtime = Runtime(language, sdk["name"], sdk["version"], ruled_out | limits, paradigm == "client", lacks)
    return Handshake(runtime, features, announced, _unexamined(result))


def _unexamined(handshake: dict[str, Any]) -> tuple[str, ...]:
    examines, overlooks = handshake.get("examines"), handshake.get("overlooks", [])
    _expect(examines is None or _is_list_of(examines, _is_text), '"examines"', "a list of names", examines)
    are_phrases = _is_list_of(overlooks, _is_text) and len("".join(overlooks)) <= _MAX_OVERLOOKED
    _expect(are_phrases, '"overlooks"', f"a list of phrases, {_MAX_OVERLOOKED} characters in all at most", overlooks)
    kinds = [_UNSTATED] if examines is None else [kind for kind in LEFTOVERS if kind not in examines]
    return (*kinds, *overlooks)


def read_seconds(result: Any) -> float:
    if type(result) not in (int, float) or result < 0:
        raise ValueError("its result is not a number of seconds")
    return float(result)


def read_nothing(result: Any) -> None:
    _expect(result is None, "the result", "null", result)


def read_status(result: Any) -> str:
    _expect(result in _STATUSES, "the result", f"one of {', '.join(_STATUSES)}", result)
    return str(result)


def read_version(result: Any) -> Package:
    version, purl = (result.get("version"), result.get("purl")) if isinstance(result, dict) else (result, None)
    _expect(version is None or _is_text(version), "the result", "a version or null", version)
    is_purl = isinstance(purl, str) and re.fullmatch(r"pkg:[a-zA-Z][a-zA-Z0-9.+-]*/[!-~]+", purl)
    _expect(purl is None or bool(is_purl), '"purl"', "a package URL such as pkg:npm/acme@1.0.0, or null", purl)
    return Package(version, purl)


def read_answers(requests: Sequence[Request], result: Any) -> list[Evaluation]:
    _expect(isinstance(result, list), "the result", "a list of answers", result)
    if len(result) != len(requests):
        raise ValueError(f"it has {len(result)} answers for {len(requests)} requests")
    return [_as_observed(evaluation) for evaluation in map(Evaluation.from_answer, requests, result)]


def read_watched(request: Request, result: Any) -> list[Evaluation]:
    return read_answers([request] * len(result) if isinstance(result, list) else [], result)


def read_events(start: int, result: Any) -> list[Event]:
    _expect(isinstance(result, list), "the result", "a list of events", result)
    found = []
    for sequence, given in enumerate(result, start):
        event = _as_observed(Event.from_json(given))
        _expect(given.get("sequence", sequence) == sequence, '"sequence"', str(sequence), given.get("sequence"))
        _expect(event.source != "replay", '"source"', "provider or sdk", event.source)
        found.append(replace(event, sequence=sequence))
    return found


def read_call(name: str, result: Any) -> Call:
    _expect(isinstance(result, dict), "the result", "an object", result)
    made: Call = _as_observed(Call.from_json(result | {"name": name, "unexamined": None}))
    if name in _LISTS and (name in ("leaks", "blockers") or not made.raised):  # These two never call the provider.
        items, is_item = _LISTS[name]
        _expect(_is_list_of(made.result, is_item), 'the call\'s "result"', f"a list of {items}", made.result)
    return made


def read_change(result: Any) -> Call:
    made = read_call("context change", result)
    _expect(isinstance(made.result, bool), 'the call\'s "result"', "true or false", made.result)
    return made


def _as_observed(record: Any) -> Any:
    """Rejects an exception without text, and clears `incidental`, which only a step may set."""
    _expect(getattr(record, "raised", None) != "", '"raised"', "absent or some text", "")
    return replace(record, incidental=False) if record.incidental else record


def _is_hook(hook: Any) -> bool:
    match hook:
        case {"name": str(), "implements": stages, "ran": runs}:
            return _is_list_of(stages, _STAGES.__contains__) and _is_list_of(runs, _is_stage_run)
    return False


def _is_stage_run(run: Any) -> bool:
    match run:
        case {"stage": stage, "raised": None | str(), "returned": str(), "altered": altered}:
            return stage in _STAGES and _is_list_of(altered, _is_text)
    return False


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_list_of(value: Any, is_item: Callable[[Any], bool]) -> bool:
    return isinstance(value, list) and all(map(is_item, value))


def _expect(holds: bool, member: str, expected: str, found: Any) -> None:
    if not holds:
        raise ValueError(f"{member} must be {expected}, and is {show(found, 80)}")


# For each call whose result is a list: what it lists, and the check for one item.
_LISTS = {"hooks": ("hooks", _is_hook), **dict.fromkeys(("track", "leaks", "blockers"), ("names", _is_text))}
