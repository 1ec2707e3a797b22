"""Shrinks a failing scenario, by removing and simplifying its parts for as long as it still fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from tck.core.flags import Flag, Rule
from tck.core.observations import Context, Request
from tck.core.values import FlagType, same
from tck.exploration.actions import Action, Ask, Change, Deliver, Start, Track
from tck.exploration.profile import parts

T = TypeVar("T")

_DEFAULTS: dict[FlagType, Any] = {"boolean": False, "string": "fallback", "integer": 7, "float": 7.5, "object": {}}


@dataclass(frozen=True)
class Case:
    """A scenario's actions, and the capabilities that it may use. Fewer capabilities give fewer checks."""

    actions: tuple[Action, ...]
    declared: frozenset[str]


class OutOfTime(Exception):
    """Raised by `attempt` to end the shrinking with the smallest case so far."""


def shrink(case: Case, attempt: Callable[[Case], Case | None]) -> Case:
    """Returns the smallest failing case. `attempt` returns a case cut after its failure, or None if it passes."""
    passes = (_about_one_flag, _with_fewer_actions, _with_fewer_rows, _with_fewer_capabilities, _simpler, _renamed)
    try:
        while True:
            before = case
            for candidates in passes:
                # After a success, a pass continues from the same position. It has tried the earlier candidates.
                position = 0
                while found := next(
                    (
                        (number, smaller)
                        for number, candidate in enumerate(candidates(case))
                        if number >= position and (smaller := attempt(candidate))
                    ),
                    None,
                ):
                    position, case = found
            if case is before:
                return case
    except OutOfTime:
        return case


def _fewer(items: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Yields the items without one half, then without one quarter, and so on."""
    size = len(items)
    while size > 1 or size == len(items) == 1:
        size = (size + 1) // 2
        yield from ((*items[:start], *items[start + size :]) for start in range(0, len(items), size))
        if size == 1:
            return


def _about_one_flag(case: Case) -> Iterator[Case]:
    """Tries only the last request, and then only the actions on its flag. Most failures need no more."""
    *earlier, last = case.actions
    starts = [position for position, action in enumerate(earlier) if isinstance(action, Start)]
    if len(starts) > 1:
        yield replace(case, actions=case.actions[starts[-1] :])
    if not starts or not isinstance(last, Ask) or not last.requests:
        return
    request = last.requests[-1]
    states = [f for a in earlier if isinstance(a, (Start, Change)) for f in a.flags if f.key == request.flag]
    alone = (Start(tuple(states[-1:])), replace(last, requests=(request,)))
    narrowed = tuple(_only(action, request.flag) for action in case.actions)
    yield from (replace(case, actions=fewer) for fewer in (alone, narrowed) if _size(fewer) < _size(case.actions))


def _only(action: Action, key: str) -> Action:
    if isinstance(action, Ask):
        return replace(action, requests=tuple(request for request in action.requests if request.flag == key))
    if isinstance(action, Change):
        action = replace(action, deleted=(key,) if key in action.deleted else ())
    if isinstance(action, (Start, Change)):
        flags = tuple(flag for flag in action.flags if flag.key == key)
        return replace(action, flags=flags or action.flags[: isinstance(action, Start)])
    return action


def _size(actions: Sequence[Action]) -> int:
    return sum(1 + len(getattr(a, "requests", ())) + len(getattr(a, "flags", ())) for a in actions)


def _with_fewer_actions(case: Case) -> Iterator[Case]:
    first, *middle, last = case.actions if len(case.actions) > 1 else case.actions * 2
    yield from (replace(case, actions=(first, *fewer, last)) for fewer in _fewer(middle))


def _with_fewer_capabilities(case: Case) -> Iterator[Case]:
    yield from (replace(case, declared=frozenset(fewer)) for fewer in _fewer(sorted(case.declared)))


def _with_each(case: Case, versions: Callable[[Action], Iterator[Action]]) -> Iterator[Case]:
    for position, action in reversed(list(enumerate(case.actions))):
        for version in versions(action):
            yield replace(case, actions=(*case.actions[:position], version, *case.actions[position + 1 :]))


def _with_fewer_rows(case: Case) -> Iterator[Case]:
    def versions(action: Action) -> Iterator[Action]:
        if isinstance(action, Ask):
            yield from (replace(action, requests=fewer) for fewer in _fewer(action.requests) if fewer)
            rounds = dict.fromkeys(
                [1, action.rounds // 2, action.rounds * 3 // 4, action.rounds - 1][: 4 if action.rounds < 20 else 3]
            )
            # Overlapping calls keep all their rounds, since a race may need many.
            yield from (replace(action, rounds=n) for n in rounds if 0 < n < action.rounds and not action.together)
            if action.together:
                yield replace(action, rounds=1, together=False)
        if isinstance(action, (Start, Change)):
            yield from (replace(action, flags=fewer) for fewer in _fewer(action.flags))
        if isinstance(action, Change):
            yield from (replace(action, deleted=fewer) for fewer in _fewer(action.deleted))

    return _with_each(case, versions)


def _simpler(case: Case) -> Iterator[Case]:
    def versions(action: Action) -> Iterator[Action]:
        if isinstance(action, Ask):
            yield from (replace(action, requests=rows) for rows in _one_simpler(action.requests, _simpler_requests))
        elif isinstance(action, (Start, Change)):
            yield from (replace(action, flags=rows) for rows in _one_simpler(action.flags, _simpler_flags))
        elif isinstance(action, Deliver):
            yield from map(Deliver, _simpler_requests(action.request))
        elif isinstance(action, Track):
            yield from (replace(action, context=context) for context in _simpler_contexts(action.context))
            yield from (replace(action, details=dict(fewer)) for fewer in _fewer(list((action.details or {}).items())))

    return _with_each(case, versions)


def _one_simpler(items: Sequence[T], simpler: Callable[[T], Iterator[T]]) -> Iterator[tuple[T, ...]]:
    for position, item in enumerate(items):
        yield from ((*items[:position], version, *items[position + 1 :]) for version in simpler(item))


def _simpler_requests(request: Request) -> Iterator[Request]:
    if (request.via, request.style) != ("client", "sync"):
        yield replace(request, via="client", style="sync")
    if request.tamper:
        yield replace(request, tamper=False)
    yield from (replace(request, context=context) for context in _simpler_contexts(request.context))
    if not same(request.default, _DEFAULTS[request.type]):
        yield replace(request, default=_DEFAULTS[request.type])


def _simpler_contexts(context: Context | None) -> Iterator[Context | None]:
    if context is not None:
        yield None
        yield from (replace(context, attributes=fewer) for fewer in _smaller(context.attributes))
        if context.targeting_key is not None:
            yield replace(context, targeting_key=None)


def _simpler_flags(flag: Flag) -> Iterator[Flag]:
    variants = flag.variants
    yield from (flag.replace(rules=fewer) for fewer in _fewer(flag.rules))
    yield from (flag.replace(metadata=dict(fewer)) for fewer in _fewer(list(flag.metadata.items())))
    if not flag.enabled:
        yield flag.replace(enabled=True)
    used = {flag.default_variant, *(rule.variant for rule in flag.rules)}
    if len(used) < len(variants):
        yield flag.replace(variants={name: value for name, value in variants.items() if name in used})
    for name, value in variants.items():
        yield from (flag.replace(variants=variants | {name: smaller}) for smaller in _smaller(value))


def _smaller(value: Any) -> Iterator[Any]:
    """Yields versions of a structure with fewer members."""
    if isinstance(value, dict):
        yield from map(dict, _fewer(list(value.items())))
        for name, member in value.items():
            inner = member.values() if isinstance(member, dict) else member if isinstance(member, list) else ()
            yield from (value | {name: smaller} for smaller in (*list(inner)[:1], *_smaller(member)))
    elif isinstance(value, list):
        yield from map(list, _fewer(value))
        yield from map(list, _one_simpler(value, _smaller))


def _renamed(case: Case) -> Iterator[Case]:
    """Replaces a string or number everywhere at once, so that rules still match and keys still name their flags."""
    found: list[Any] = []
    _substituted(case, lambda value: found.append(value) or value)  # type: ignore[func-returns-value]
    scalars = list({(type(part), part): part for part, _ in parts(found) if type(part) in (str, int, float)}.values())
    for old in scalars:
        for new in _plainer(old, scalars):
            yield _substituted(case, lambda value, old=old, new=new: _swapped(value, old, new))  # type: ignore[misc]


def _plainer(value: Any, taken: Sequence[Any]) -> Iterator[Any]:
    if isinstance(value, str):
        if value == "targetingKey" or (
            len(value) < 16 and value.replace("-", "").isalpha() and value.isascii() and value.islower()
        ):
            return
        yield next(
            word
            for letter in "abcdefghijklmnopqrstuvwxyz"
            for word in [f"text-{letter}"]
            if word not in taken or letter == "z"
        )
        shorter = (value[: len(value) // 2], value[len(value) // 2 :], value[: len(value) * 7 // 8])
        yield from (text for text in shorter if len(value) > 12 and text not in taken)
    elif not 0 < value < 100 or len(repr(value)) > 4:
        plain = (number + (0.5 if isinstance(value, float) else 0) for number in range(2, 99))
        yield from [number for number in plain if number not in taken][:1]


def _swapped(value: Any, old: Any, new: Any) -> Any:
    if isinstance(value, dict):
        return {_swapped(name, old, new): _swapped(member, old, new) for name, member in value.items()}
    if isinstance(value, list):
        return [_swapped(item, old, new) for item in value]
    return new if type(value) is type(old) and value == old else value


def _substituted(case: Case, put: Callable[[Any], Any]) -> Case:
    def context(old: Context | None) -> Context | None:
        return old and Context(put(old.targeting_key), put(old.attributes))

    def request(old: Request) -> Request:
        return replace(old, flag=put(old.flag), default=put(old.default), context=context(old.context))

    def flag(old: Flag) -> Flag:
        rules = [Rule(put(rule.attribute), put(rule.value), put(rule.variant)) for rule in old.rules]
        return Flag(
            put(old.key), None, None, put(old.variants), put(old.default_variant), old.enabled, put(old.metadata), rules
        )

    def action(old: Action) -> Action:
        match old:
            case Start():
                return Start(tuple(map(flag, old.flags)))
            case Change():
                return replace(old, flags=tuple(map(flag, old.flags)), deleted=tuple(map(put, old.deleted)))
            case Ask():
                return replace(old, requests=tuple(map(request, old.requests)))
            case Deliver():
                return Deliver(request(old.request))
            case Track():
                return replace(
                    old,
                    name=put(old.name),
                    context=context(old.context),
                    details=old.details and put(dict(old.details)),
                )
        return old

    return replace(case, actions=tuple(map(action, case.actions)))
