"""Shrinks a failing case, by removing and simplifying its parts for as long as it still fails."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tck.core.flags import TARGETING_KEY, Flag, Rule
from tck.core.observations import Context, Request
from tck.exploration.actions import Action, Case, Verb
from tck.exploration.tables import InnerRule
from tck.providers.harness import Tracking

# The members that hold generated data.
_MEMBERS: dict[type, tuple[str, ...]] = {
    Case: ("actions", "flags"),
    Action: ("requests", "flags", "deleted", "event"),
    Request: ("context", "default", "flag"),
    Tracking: ("context", "details", "name"),
    Context: ("attributes", "targeting_key"),
    Flag: ("rules", "metadata", "variants", "default_variant", "key"),
    Rule: ("attribute", "value", "variant"),
    InnerRule: ("value", "variant"),
}
_PLAINEST: dict[type, list[dict[str, Any]]] = {
    Action: [{"is_interrupted": False}, {"with_context": False}],
    Request: [{"context": None}, {"via": "client", "style": "sync"}, {"tamper": False}],
    Tracking: [{"context": None}],
    Context: [{"targeting_key": None}],
    Flag: [{"enabled": True}],
}


def shrink(case: Case, attempt: Callable[[Case], Case | None], has_time: Callable[[], bool]) -> Case:
    """Returns the smallest failing case. `attempt` returns a case cut after its failure, or None if it passes."""
    before = None
    while case is not before:
        before = case
        for candidates in (_about_one_flag, _smaller, _with_fewer_tags, _with_plainer_scalars):
            position = 0  # After a success, a pass goes on from the same position. It has tried the earlier ones.
            while True:
                untried = itertools.islice(enumerate(candidates(case)), position, None)
                tried = ((n, attempt(one)) for n, one in itertools.takewhile(lambda _: has_time(), untried))
                if not (found := next(((n, smaller) for n, smaller in tried if smaller), None)):
                    break
                position, case = found
    return case


def _about_one_flag(case: Case) -> Iterator[Case]:
    """Tries only the last request, and then only what concerns its flag. Most failures need no more."""
    if not case.actions or not (requests := case.actions[-1].requests):
        return
    key = requests[-1].flag

    def only(action: Action) -> Action:
        requests, flags = (r for r in action.requests if r.flag == key), (f for f in action.flags if f.key == key)
        return replace(action, requests=(*requests,), flags=(*flags,), deleted=(key,) * (key in action.deleted))

    states = [
        flag for flags in (case.flags, *(action.flags for action in case.actions)) for flag in flags if flag.key == key
    ]
    alone = (replace(case.actions[-1], requests=requests[-1:]),)
    first = tuple(flag for flag in case.flags if flag.key == key) or case.flags[:1]
    narrowed = tuple(map(only, case.actions))
    for flags, actions in ((tuple(states[-1:]) or first, alone), (first, narrowed), (case.flags, alone)):
        if (flags, actions) != (case.flags, case.actions):
            yield replace(case, flags=flags, actions=actions)


def _with_fewer_tags(case: Case) -> Iterator[Case]:
    yield from (replace(case, tags=fewer) for fewer in _fewer(case.tags))


def _fewer(value: Any) -> Iterator[Any]:
    """Yields a collection without its items, then without one half, then without one quarter, and so on."""
    items = list(value.items() if isinstance(value, dict) else value)
    size = len(items)
    while size:
        yield from (type(value)(items[:start] + items[start + size :]) for start in range(0, len(items), size))
        size = (size + 1) // 2 if size > 1 else 0


def _members(value: Any) -> dict[Any, Any]:
    if isinstance(value, (dict, list, tuple)):
        return value if isinstance(value, dict) else dict(enumerate(value))
    return {name: getattr(value, name) for name in _MEMBERS.get(type(value), ())}


def _with(value: Any, members: dict[Any, Any]) -> Any:
    if isinstance(value, (dict, list, tuple)):
        merged = _members(value) | members
        return merged if isinstance(value, dict) else type(value)(merged.values())
    return value.replace(**members) if isinstance(value, Flag) else replace(value, **members)


def _smaller(value: Any) -> Iterator[Any]:
    """Yields versions of any part of a case, with one thing removed or made plain."""
    if isinstance(value, (dict, list, tuple)):
        yield from _fewer(value)
    for plain in _PLAINEST.get(type(value), ()):
        if any(getattr(value, name) != member for name, member in plain.items()):
            yield _with(value, plain)
    if isinstance(value, Action) and value.verb is Verb.OVERLAP:  # It keeps its rounds, since a race may need many.
        yield replace(value, verb=Verb.ASK, times=1)
    elif isinstance(value, Action) and value.times > 1:
        yield from (replace(value, times=fewer) for fewer in (1, value.times // 2, value.times * 3 // 4))
    for name, member in _members(value).items():
        for version in _smaller(member):
            with contextlib.suppress(ValueError):  # A flag has lost a variant that it needs.
                yield _with(value, {name: version})


def _with_plainer_scalars(case: Case) -> Iterator[Case]:
    """Replaces a string or number everywhere at once, so that rules still match and keys still name their flags."""
    scalars: dict[tuple[type, Any], None] = {}
    _mapped(case, lambda scalar: scalars.setdefault((type(scalar), scalar)) or scalar)
    for kind, old in scalars:
        plain = (f"text-{n}" if kind is str else n + 0.5 if kind is float else n for n in itertools.count(2))
        new = [next(one for one in plain if (kind, one) not in scalars)]
        if kind is not str:
            new *= not 0 < old < 100 or len(repr(old)) > 4
        elif len(old) > 16:
            new += [old[: len(old) // 2], old[len(old) // 2 :], old[: len(old) * 7 // 8]]
        elif old == TARGETING_KEY or (old.isascii() and old.islower() and old.replace("-", "").isalnum()):
            new = []
        for one in (one for one in new if (kind, one) not in scalars):
            yield _mapped(case, lambda scalar: one if (type(scalar), scalar) == (kind, old) else scalar)  # noqa: B023 (it is called at once)


def _mapped(value: Any, put: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {put(name): _mapped(member, put) for name, member in value.items()}
    if members := _members(value):
        return _with(value, {name: _mapped(member, put) for name, member in members.items()})
    return put(value) if type(value) in (str, int, float) else value
