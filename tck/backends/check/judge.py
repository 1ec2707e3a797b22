"""Judges a testbed. Its flags are seen through a provider, so a wrong answer is not always the testbed's."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tck.backends.check.promises import BackendRecord, Claim, ClaimStatus, judge_promises
from tck.core.errors import Exit
from tck.core.flags import MISSING_FLAG, Flag, FlagSet
from tck.core.observations import Evaluation
from tck.core.values import same, show

_NOT_FOUND = "FLAG_NOT_FOUND"
_MAX_INT32 = 2**31 - 1


def _judge_flags(
    record: BackendRecord, canonical: FlagSet, declared: Collection[str], missing_flags: Mapping[str, str]
) -> tuple[tuple[Claim, ...], tuple[str, ...]]:
    """The claims, and the keys that belong in `missing_flags`."""
    answers = record.answers or ()
    if not any(_is_served(answer) for answer in answers):
        return (
            Claim("flags", "The canonical flags are served", ClaimStatus.UNCLEAR, _why_nothing_is_served(record)),
        ), ()
    claims = []
    for key in (*canonical, MISSING_FLAG):
        flag, own = canonical.get(key), [answer for answer in answers if answer.request.flag == key]
        if key in missing_flags:
            found = [(ClaimStatus.UNCLEAR, f"It is listed in missing_flags: {missing_flags[key]}")]
        else:
            found = [_judge_answer(flag, answer, declared) if flag else _judge_absence(answer) for answer in own]
        status, detail = max(found, key=lambda pair: pair[0].severity)
        claims.append(Claim(key, f"{key} {'is served' if flag else 'does not exist'}", status, detail or None))
    if call := record.keeps_removed_flags:
        detail = f"A new provider is still served a flag that {call} was no longer given. It must replace all flags."
        claims.append(Claim("removal", "A flag that is left out is removed", ClaimStatus.BROKEN, detail))
    not_found = {a.request.flag: None for a in answers if a.error_code == _NOT_FOUND and a.request.flag in canonical}
    return tuple(claims), tuple(key for key in not_found if key not in missing_flags)


def _is_served(answer: Evaluation) -> bool:
    return not answer.error_code and not answer.raised and not same(answer.value, answer.request.default)


def _why_nothing_is_served(record: BackendRecord) -> str:
    if record.answers is None:
        return "Only a provider can tell. Check an adoption in place of the URL."
    cause = record.provider_problem or (str(record.answers[0]) if record.answers else "it gave no answer")
    return f"The provider resolved no flag at all, which may be its own fault or its factory's: {cause}"


def _judge_answer(flag: Flag, answer: Evaluation, declared: Collection[str]) -> tuple[ClaimStatus, str]:
    if answer.error_code == _NOT_FOUND:
        return ClaimStatus.BROKEN, "It is not found, while other flags resolve."
    if answer.error_code or answer.raised:
        return ClaimStatus.UNCLEAR, f"This may be the provider's fault: {answer}"
    context = answer.request.context
    rule = flag.matching_rule(context.flat()) if context else None
    expected = flag.variants[rule.variant] if rule else flag.value if flag.enabled else answer.request.default
    if same(answer.value, expected):
        return ClaimStatus.HOLDS, ""
    detail = f"Expected {show(expected)}: {answer}"
    if (needed := _capability(flag, is_targeted=rule is not None)) and needed not in declared:
        return ClaimStatus.UNCLEAR, f"{detail}. It may be the provider's doing, as {needed} is not declared."
    return ClaimStatus.BROKEN, detail


def _judge_absence(answer: Evaluation) -> tuple[ClaimStatus, str]:
    if answer.error_code == _NOT_FOUND:
        return ClaimStatus.HOLDS, ""
    if _is_served(answer):
        return ClaimStatus.BROKEN, f"It is served: {answer}"
    return ClaimStatus.UNCLEAR, f"This may be the provider's fault: {answer}"


def _capability(flag: Flag, *, is_targeted: bool) -> str | None:
    """What a provider must be capable of to pass this answer on."""
    needs = {
        "@targeting": is_targeted,
        "@disabled-flags": not flag.enabled,
        "@object": flag.type == "object",
        "@large-integers": flag.type == "integer" and flag.value > _MAX_INT32,
    }
    return next((tag for tag, is_needed in needs.items() if is_needed), None)


@dataclass(frozen=True)
class BackendVerdict:
    """`promises` is empty for a backend that has no control API."""

    name: str
    promises: tuple[Claim, ...]
    flags: tuple[Claim, ...]
    not_found: tuple[str, ...]
    missing_flags: Mapping[str, str]

    @property
    def exit_code(self) -> Exit:
        statuses = {claim.status for claim in (*self.promises, *self.flags)}
        if ClaimStatus.BROKEN in statuses:
            return Exit.PROBLEM
        return Exit.CANNOT_TELL if ClaimStatus.UNCLEAR in statuses else Exit.HOLDS


def judge_backend(
    name: str, record: BackendRecord, canonical: FlagSet, declared: Collection[str], missing_flags: Mapping[str, str]
) -> BackendVerdict:
    flags, not_found = _judge_flags(record, canonical, declared, missing_flags)
    return BackendVerdict(name, judge_promises(record), flags, not_found, missing_flags)


@dataclass(frozen=True)
class BackendCheck:
    verdicts: Sequence[BackendVerdict]

    @property
    def exit_code(self) -> Exit:
        return Exit.worst(verdict.exit_code for verdict in self.verdicts)
