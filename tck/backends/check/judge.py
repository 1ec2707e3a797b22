"""Judges a testbed. Its flags are read through a provider, so a wrong answer is not always the testbed's fault."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from tck.backends.check.promises import judge_promises
from tck.backends.check.record import BackendRecord
from tck.backends.check.result import BackendCheck, CheckedBackend
from tck.core.flags import MISSING_FLAG, Flag, FlagSet
from tck.core.observations import Evaluation
from tck.core.status import CheckStatus
from tck.core.values import same, show

_NOT_FOUND = "FLAG_NOT_FOUND"
_MAX_INT32 = 2**31 - 1


def judge_backend(
    name: str, record: BackendRecord, canonical: FlagSet, declared: Collection[str], missing_flags: Mapping[str, str]
) -> CheckedBackend:
    answers, not_found = record.answers or (), set()
    if any(map(_is_served, answers)):
        flags = list(_judge_flags(record, canonical, declared, missing_flags))
        not_found = {answer.request.flag for answer in answers if answer.error_code == _NOT_FOUND}
    else:
        claim, reason = "The canonical flags are served", _why_nothing_is_served(record)
        flags = [BackendCheck(name="flags", claim=claim, status=CheckStatus.INCONCLUSIVE, reason=reason)]
    return CheckedBackend(
        name=name,
        promises=judge_promises(record),
        flags=flags,
        not_found=[key for key in canonical if key in not_found and key not in missing_flags],
        missing_flags=missing_flags,
    )


def _judge_flags(
    record: BackendRecord, canonical: FlagSet, declared: Collection[str], missing_flags: Mapping[str, str]
) -> Iterator[BackendCheck]:
    for key in (*canonical, MISSING_FLAG):
        flag, own = canonical.get(key), [answer for answer in record.answers or () if answer.request.flag == key]
        found = [_judge_answer(flag, answer, declared) if flag else _judge_absence(answer) for answer in own]
        if key in missing_flags:
            found = [(CheckStatus.INCONCLUSIVE, f"It is listed in missing_flags: {missing_flags[key]}")]
        yield BackendCheck.worst_of(key, f"{key} {'is served' if flag else 'does not exist'}", found)
    if call := record.keeps_removed_flags:
        reason = f"A new provider is still served a flag that {call} was no longer given. It must replace all flags."
        yield BackendCheck(
            name="removal", claim="A flag that is left out is removed", status=CheckStatus.BROKEN, reason=reason
        )


def _is_served(answer: Evaluation) -> bool:
    return not answer.error_code and not answer.raised and not same(answer.value, answer.request.default)


def _why_nothing_is_served(record: BackendRecord) -> str:
    if record.answers is None:
        return "Only a provider can tell. Check an adoption in place of the URL."
    cause = record.provider_problem or (str(record.answers[0]) if record.answers else "it gave no answer")
    return f"The provider resolved no flag at all, which may be its own fault or its factory's: {cause}"


def _judge_answer(flag: Flag, answer: Evaluation, declared: Collection[str]) -> tuple[CheckStatus, str | None]:
    if answer.error_code == _NOT_FOUND:
        return CheckStatus.BROKEN, "It is not found, while other flags resolve."
    if answer.error_code or answer.raised:
        return CheckStatus.INCONCLUSIVE, f"This may be the provider's fault: {answer}"
    context = answer.request.context
    rule = flag.matching_rule(context.flat()) if context else None
    expected = flag.variants[rule.variant] if rule else flag.value if flag.enabled else answer.request.default
    if same(answer.value, expected):
        return CheckStatus.HOLDS, None
    detail = f"Expected {show(expected)}: {answer}"
    if (needed := _capability(flag, is_targeted=rule is not None)) and needed not in declared:
        return CheckStatus.INCONCLUSIVE, f"{detail}. It may be the provider's fault, as {needed} is not declared."
    return CheckStatus.BROKEN, detail


def _judge_absence(answer: Evaluation) -> tuple[CheckStatus, str | None]:
    if answer.error_code == _NOT_FOUND:
        return CheckStatus.HOLDS, None
    if _is_served(answer):
        return CheckStatus.BROKEN, f"It is served: {answer}"
    return CheckStatus.INCONCLUSIVE, f"This may be the provider's fault: {answer}"


def _capability(flag: Flag, *, is_targeted: bool) -> str | None:
    """Returns the capability that a provider needs to give this flag's answer."""
    needs = {
        "@targeting": is_targeted,
        "@disabled-flags": not flag.enabled,
        "@object": flag.type == "object",
        "@large-integers": flag.type == "integer" and flag.value > _MAX_INT32,
    }
    return next((tag for tag, is_needed in needs.items() if is_needed), None)
