"""Works a failed scenario's harm out again from its steps, its observations and the suite's flags.

An answer that the flags contradict gets the symptom and the harm that `diagnose` gives it. For any other failure the
stream gives only a lower bound on the harm, so a worse stored harm is kept.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tck.core.diagnosis import Demand, ScenarioSoFar, diagnose, expected_for, harm_of_a_rejected_value
from tck.core.failure import NOT_TESTED_BECAUSE, Failure, Mismatch, most_harmful
from tck.core.flags import FlagSet
from tck.core.harm import Harm
from tck.core.observations import UNRECORDED, Call, Evaluation, Observation
from tck.core.plausibility import implausibility
from tck.core.privacy import is_hidden
from tck.core.redaction import REDACTED, Opaque
from tck.core.symptoms import Symptom
from tck.core.values import encode, same
from tck.report.phrases import Replay, builds_a_provider, demand_of, mildest_symptom_of
from tck.report.protocol import Status
from tck.report.report import ScenarioResult, StepResult
from tck.report.storing import SHORT_TEXT
from tck.suite.loading import OUR_SUITES

_MILD = (Harm.FALLBACK, Harm.RESOURCE, Harm.SIGNAL)
# What a step objects to is not known here. A finding with this symptom says only how much harm was done.
_SOME_COMPLAINT = Failure(Symptom.UNCLASSIFIED, Harm.SIGNAL)
_DIAGNOSED = ("symptom", "harm", "subject", "said", "detail", "underlying")
_STARTS = ("build", "initialize")
_NO_EXCEPTION = "no exception should have been thrown"
# More than any scenario of ours has. Each diagnosis looks at all earlier answers and changes.
_MAX_STEPS, _MAX_ANSWERS = 200, 200


def reassessed(
    result: ScenarioResult, recorded: Sequence[Failure], flags: FlagSet | None, language: str, *, is_typed: bool
) -> list[Failure]:
    """Returns the recorded failures in their order, corrected, and then any that they leave out.

    `flags` are None if they are not known. Failures that are not `is_typed` have only a harm to correct.
    """
    failures = [_with_its_symptoms_harm(failure) for failure in recorded]
    unconfirmed = list(range(len(failures)))
    # A newer release may have a symptom of its own for what is found here.
    has_our_symptoms = is_typed and all(failure.symptom is not Symptom.UNCLASSIFIED for failure in recorded)
    has_one_failed_step = sum(map(_has_failed, result.steps)) == 1
    for found in _findings(result, flags, language):
        is_diagnosed = found.request is not None and found.symptom is not Symptom.UNCLASSIFIED
        # A step with one mild symptom has that one. Which it is decides whether a requirement is broken.
        is_certain = is_diagnosed or (found.harm is Harm.SIGNAL and found.symptom is not Symptom.UNCLASSIFIED)
        twins = [n for n in unconfirmed if not is_typed or (found.request and failures[n].request == found.request)]
        # The run keeps only the first of equal failures.
        equal = [n for n, one in enumerate(failures) if (one.symptom, one.harm) == (found.symptom, found.harm)]
        if equal:
            unconfirmed = [n for n in unconfirmed if n != equal[0]]
        elif twins and is_diagnosed and (is_typed or has_one_failed_step):
            failures[twins[0]] = _as_diagnosed(failures[twins[0]], found, is_typed=is_typed)
            unconfirmed.remove(twins[0])
        elif any(failure.harm.rank <= found.harm.rank for failure in failures) and not (
            is_certain and has_our_symptoms
        ):
            continue
        elif twins:
            failures[twins[0]] = replace(failures[twins[0]], harm=found.harm)
        else:
            failures.append(found)
    if any(map(_is_unexplained, result.steps)) and all(failure.harm in _MILD for failure in failures):
        if result.scenario.origin not in OUR_SUITES["full"]:  # It may be a step of the author's own.
            return [replace(failure, harm=Harm.UNKNOWN) for failure in failures]
        message = next(step.message for step in result.steps if _is_unexplained(step)) or ""
        failures.append(Failure.of(Symptom.CRASH, said=message.partition("\n")[0]))
    return failures


def _with_its_symptoms_harm(failure: Failure) -> Failure:
    """Only a rejected answer can do less harm than its symptom usually does."""
    is_about_an_answer = failure.request is not None and failure.symptom.harm is not Harm.CRASH
    if is_about_an_answer or failure.harm is Harm.UNKNOWN:
        return failure
    return replace(failure, harm=Harm.worst([failure.harm, failure.symptom.harm]))


def _as_diagnosed(failure: Failure, found: Failure, *, is_typed: bool) -> Failure:
    if not is_typed:
        return replace(failure, harm=found.harm)
    if failure.symptom is Symptom.UNCLASSIFIED:  # A newer release may have seen more in it.
        return replace(failure, harm=Harm.worst([failure.harm, found.harm]))
    return replace(failure, **{name: getattr(found, name) for name in _DIAGNOSED})


def _has_failed(step: StepResult) -> bool:
    return step.status is Status.FAILED and not (step.message or "").startswith(NOT_TESTED_BECAUSE)


def _is_unexplained(step: StepResult) -> bool:
    """Whether it failed, and not by an assertion. A hang or a dead process leaves no observation."""
    return _has_failed(step) and not Mismatch.wrote(step.message or "")


def _findings(result: ScenarioResult, flags: FlagSet | None, language: str) -> Iterator[Failure]:
    """Yields, for each failed step, the worst that the stream shows of it."""
    replay = Replay(flags if len(result.steps) <= _MAX_STEPS else None, language)
    answers: list[Evaluation] = []
    is_recorded = True
    for step in result.steps[:_MAX_STEPS]:
        if step.step and step.status is not Status.SKIPPED:
            replay.take(step.step.text)
        own = [seen for seen in step.observations if isinstance(seen, Evaluation)]
        answers = [*answers, *own][-_MAX_ANSWERS:]
        is_recorded &= not any(isinstance(seen, Call) and seen.name == UNRECORDED for seen in step.observations)
        if not _has_failed(step) or _is_unexplained(step):
            continue
        so_far = replay.so_far and replace(replay.so_far, earlier_answers=answers)
        text = step.step.text if step.step else ""
        if step is result.steps[-1] and step.hook:
            found = _of_a_call(step.observations) or (_of_the_release(answers, so_far) if is_recorded else None)
        elif demand := demand_of(text):
            judged = _judged(text, own[-_MAX_ANSWERS:], answers) if is_recorded else []
            found = most_harmful(_of_an_answer(one, so_far, demand, text) for one in judged)
            if text == _NO_EXCEPTION and not any(answer.raised for answer in answers):
                found = _of_a_call(result.observations)
        elif text.startswith("the provider's hooks"):
            found = _of_a_call(step.observations) or _of_the_hooks(step.observations, result.observations)
        elif builds_a_provider(text):
            found = _of_a_call([seen for seen in step.observations if isinstance(seen, Call) and seen.name in _STARTS])
        else:
            found = None
        if found := found or _mildest_failure_of(text):
            yield found


def _mildest_failure_of(step: str) -> Failure | None:
    symptom = mildest_symptom_of(step)
    return symptom and Failure.of(
        symptom, subject="call" if symptom in (Symptom.CALL_RAISES, Symptom.SLOW_CALL) else ""
    )


def _judged(step: str, own: Sequence[Evaluation], answers: Sequence[Evaluation]) -> Sequence[Evaluation]:
    """Returns the evaluations that a failed step may have rejected."""
    if step.startswith("these should each be right, asked in turn"):
        return own
    if step == _NO_EXCEPTION:
        return [answer for answer in answers if answer.raised][:1]
    if step.startswith("each attribute"):  # It looks at the requests only after an answer with no error.
        return [answer for answer in answers[-1:] if answer.raised or answer.error_code]
    return own[-1:] if step.startswith(("that handler", "the flag was evaluated")) else answers[-1:]


def _of_an_answer(answer: Evaluation, so_far: ScenarioSoFar | None, demand: Demand, step: str) -> Failure:
    request = answer.request
    due = [expected_for(request, so_far.flags).value] if so_far else []
    # A value that was redacted or cut counts as the best that it may have been.
    value = next((fine for fine in (*due, request.default) if _may_stand_for(answer.value, fine)), None)
    is_obscured = value is not None and not same(value, answer.value)
    answer = replace(answer, value=value) if is_obscured else answer
    if so_far is None:
        harm = Harm.CRASH if answer.raised and request.via == "client" else Harm.SIGNAL
        harm = Harm.worst([harm, harm_of_a_rejected_value(answer)]) if demand is Demand.STATED_VALUE else harm
        return replace(_SOME_COMPLAINT, harm=harm, request=request, said=answer.answer)
    if step.startswith("each integer") and not answer.error_code and same(answer.value, due[0]):
        is_kept = same(answer.value, due[0], one_number_type=False)
        return _SOME_COMPLAINT if is_kept else Failure.of(Symptom.INTEGER_BECOMES_FLOAT)
    complaint = replace(_SOME_COMPLAINT, said=answer.answer, asked=str(request), observed=answer.answer)
    if (symptom := mildest_symptom_of(step)) and symptom.harm is Harm.SIGNAL:
        complaint = replace(complaint, symptom=symptom, said="")
    elif demand is Demand.RIGHT_VALUE and answer.error_message and not answer.error_code and not is_obscured:
        complaint = replace(complaint, symptom=Symptom.MESSAGE_ON_SUCCESS, said="")
    found = diagnose(answer, replace(so_far, demand=demand), complaint)
    return replace(complaint, harm=found.harm, request=request) if is_obscured else found


def _of_the_release(answers: Sequence[Evaluation], so_far: ScenarioSoFar | None) -> Failure | None:
    """Looks for the implausible answer, for which a scenario fails after its last step."""
    if so_far is None:
        return None
    history = [*so_far.earlier_flags, so_far.flags]
    doubtful = [answer for answer in answers if implausibility(answer, history, is_undisturbed=True)]
    if any(implausibility(one, history, is_undisturbed=False) and _is_plain(one) for one in doubtful):
        return Failure.of(Symptom.VALUE_UNEXPECTED)
    # Whether the scenario was still undisturbed is not known here, so it is the mildest of all that may have failed.
    at_the_start = ScenarioSoFar(history[0], language=so_far.language)
    possible = [Failure(Symptom.VALUE_UNEXPECTED, Harm.FALLBACK)]
    possible += (_of_an_answer(answer, at_the_start, Demand.DETAILS, "") for answer in doubtful)
    return replace(max(possible, key=lambda failure: failure.harm.rank), request=None)


def _of_a_call(observations: Sequence[Observation]) -> Failure | None:
    call = next((seen for seen in reversed(observations) if isinstance(seen, Call) and seen.raised), None)
    return Failure.of(Symptom.CALL_RAISES, subject=call.name, said=call.raised) if call else None


def _of_the_hooks(own: Sequence[Observation], everything: Sequence[Observation]) -> Failure | None:
    calls = [seen for seen in everything if isinstance(seen, Call) and seen.name == "hooks"]
    position = next((n for n, call in enumerate(calls) if own and call is own[-1]), 0)
    *earlier, hooks = [_items(call.result) for call in calls[: position + 1]] or [[]]
    if earlier and 0 < len(earlier[-1]) < len(hooks):
        return Failure.of(Symptom.HOOKS_PILE_UP)
    for run in (run for hook in hooks for run in _items(hook.get("ran"))):
        if run.get("raised") and run.get("stage") in ("before", "after"):
            return Failure.of(Symptom.HOOK_FAILS_THE_EVALUATION, said=f"a hook raised {run['raised']}")
    return None


def _items(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _is_plain(answer: Evaluation) -> bool:
    """Whether the value is what an application got, neither redacted nor cut."""
    is_obscured = isinstance(answer.value, Opaque) or (isinstance(answer.value, str) and REDACTED in answer.value)
    return answer.request.via == "client" and not is_obscured


def _may_stand_for(stored: Any, value: Any) -> bool:
    """Whether a value in a report may have been this one before it was redacted or cut."""
    if isinstance(stored, Opaque):
        return is_hidden(stored) or (not stored.is_recorded and len(json.dumps(encode(value))) > SHORT_TEXT / 2)
    if isinstance(stored, str) and isinstance(value, str) and REDACTED in stored:
        first, *_, last = stored.split(REDACTED)
        return value.startswith(first) and value.endswith(last)
    if isinstance(stored, list) and isinstance(value, list):
        return len(stored) == len(value) and all(map(_may_stand_for, stored, value))
    if isinstance(stored, dict) and isinstance(value, dict):
        return len(stored) == len(value) and all(
            REDACTED in name or (name in value and _may_stand_for(member, value[name]))
            for name, member in stored.items()
        )
    return same(stored, value)
