"""Whether an answer is right, judged by the flags that the backend holds."""

from dataclasses import replace
from typing import Any

from tck.conformance.scenario import expected_for, request_for
from tck.core.observations import Context, Evaluation, Request
from tck.core.values import same, show
from tck.suite.definitions import MANNERS, check
from tck.worker.session import Mismatch, Session, expect, needed, parsed

_ROUNDS_AT_ONCE = 16


@check("the answer should be right")
def answer_is_right(session: Session) -> None:
    """The value that the flag's state and rules give for the context, exactly, and with no error."""
    _expect_right(session, session.evaluation)


@check(
    "the answer should be right {int} times in a row {manner}", "the answer should be right 3 times in a row directly"
)
def answer_stays_right(session: Session, times: int, manner: str) -> None:
    via, style = MANNERS[manner]
    for number, evaluation in enumerate(
        session.subject.evaluate([replace(session.request, via=via, style=style)] * times)
    ):
        _expect_right(session, session.record(evaluation), f" (call {number + 1} of {times})")


@check("the answer should be right in the end")
def answer_becomes_right(session: Session) -> None:
    """Asks again and again, in the manner of the last evaluation, until the event timeout is over."""
    expected = expected_for(session.request, session.control.flags)
    evaluation = session.poll(lambda: session.subject.evaluate([session.request])[0], expected.is_met_by)
    _expect_right(session, session.record(evaluation), f", within {session.timeouts.event:g} s")


@check("the answer should go from the last one straight to the right one")
def answer_changes_cleanly(session: Session) -> None:
    """While a change is on its way, the old answer may be given, and nothing else."""
    old = session.evaluation

    def has_moved(evaluation: Evaluation) -> bool:
        return not same([evaluation.value, evaluation.error_code], [old.value, old.error_code])

    evaluation = session.poll(lambda: session.subject.evaluate([session.request])[0], has_moved)
    _expect_right(session, session.record(evaluation), f", within {session.timeouts.event:g} s of the change")


@check(
    "the answer should be right or an error, asked {manner}", "the answer should be right or an error, asked directly"
)
def answer_is_right_or_an_error(session: Session, manner: str) -> None:
    """For a backend in trouble: a provider may serve what it last knew, but never the default as if it were real."""
    via, style = MANNERS[manner]
    [evaluation] = session.subject.evaluate([replace(session.request, via=via, style=style)])
    session.record(replace(evaluation, incidental=True))  # Which of the two it is depends on timing.
    expected = expected_for(evaluation.request, session.control.flags)
    expect(evaluation, bool(evaluation.error_code) or expected.is_met_by(evaluation), f"an error code, or {expected}")


@check("the answer should be right or the code default")
def answer_is_right_or_the_default(session: Session) -> None:
    evaluation = session.evaluation
    expected = expected_for(evaluation.request, session.control.flags)
    fell_back = replace(expected, value=evaluation.request.default).is_met_by(evaluation)
    expect(evaluation, fell_back or expected.is_met_by(evaluation), f"the code default or {expected}")


@check("the answer should be like the remembered one")
def answer_is_like_the_remembered(session: Session) -> None:
    """In value, variant, error code, metadata and reason. Either reason may be CACHED."""
    before, now = needed(session.remembered, "a remembered value"), session.evaluation
    fields = ["value", "variant", "error_code", "metadata"] + ["reason"] * ("CACHED" not in (before.reason, now.reason))
    if before.error_code:
        fields = ["error_code"]
    for field in fields:
        expected, observed = getattr(before, field), getattr(now, field)
        if field == "metadata" and isinstance(expected, dict) and isinstance(observed, dict):
            expected, observed = sorted(expected), sorted(observed)  # A provider may add times and ids of its own.
        name = field.replace("_", " ")
        shown = f"metadata {show(observed)}" if field == "metadata" else None
        expect(now, same(expected, observed), f"{name} {show(expected)}, as it gave earlier in the scenario", shown)


@check("these should each be right, asked in turn {manner}", "these should each be right, asked in turn directly")
def each_is_right(session: Session, manner: str) -> None:
    """Takes a table with the column key, and optionally targeting key and attributes (JSON)."""
    evaluations = [session.record(e) for e in session.subject.evaluate(_requests_in_table(session, manner))]
    mismatches = []
    for number, evaluation in enumerate(evaluations, 1):
        try:
            _expect_right(session, evaluation, f" (row {number})")
        except Mismatch as mismatch:
            mismatches.append(mismatch)
    if mismatches:
        raise Mismatch.together(mismatches)


@check(
    "these should each be right, asked all at once {manner}", "these should each be right, asked all at once directly"
)
def each_is_right_at_once(session: Session, manner: str) -> None:
    """The same table. Each row is asked many times, on several threads or as several tasks."""
    rows = _requests_in_table(session, manner)
    # Each round starts one row later, so that no thread keeps to one question.
    requests = [rows[(row + turn) % len(rows)] for turn in range(_ROUNDS_AT_ONCE) for row in range(len(rows))]
    for evaluation in session.subject.evaluate(requests, together=True):
        if not expected_for(evaluation.request, session.control.flags).is_met_by(evaluation):
            session.record(replace(evaluation, incidental=True))
            _expect_right(session, evaluation, f" (among {len(requests)} overlapping calls)")


def _expect_right(session: Session, evaluation: Evaluation, remark: str = "") -> None:
    expected = expected_for(evaluation.request, session.control.flags)
    if not expected.is_met_by(evaluation):
        place = _first_difference(expected.value, evaluation.value)
        expect(evaluation, False, f"{expected}{remark}", place and f"{evaluation.answer}; it differs at {place}")


def _first_difference(expected: Any, observed: Any) -> str | None:
    """The way into two structures, such as .owners[1].roles, since a message cuts long values short."""
    if type(expected) is not type(observed) or not isinstance(expected, (dict, list)):
        return None
    left, right = (side if isinstance(side, dict) else dict(enumerate(side)) for side in (expected, observed))
    for key in left | right:
        if key not in left or key not in right or not same(left[key], right[key]):
            step = f"[{key}]" if isinstance(key, int) else f".{key}"
            return step + (_first_difference(left.get(key), right.get(key)) or "")
    return None


def _requests_in_table(session: Session, manner: str) -> list[Request]:
    via, style = MANNERS[manner]
    requests = []
    for row in session.rows("key"):
        key, attributes = row.get("targeting key") or None, parsed(row.get("attributes") or "{}", "object")
        context = Context(key, attributes).over(session.context) if key or attributes else session.context
        flag = session.control.flags.get(row["key"])
        request = request_for(flag, context) if flag else Request(row["key"], "string", "fallback", context)
        requests.append(replace(request, via=via, style=style))
    return requests
