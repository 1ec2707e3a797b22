"""The behave formatter that writes Cucumber Messages, for `tck run` and for `behave -f tck:Formatter`."""

from __future__ import annotations

import sys
from dataclasses import asdict, replace
from typing import Any, TextIO

from behave.formatter import base
from behave.model_type import Status as BehaveStatus

from tck.conformance.cases import PASSED, SKIPPED, Result, TestCase
from tck.conformance.plan import RunPlan, retired_among
from tck.core.errors import describe, message_of
from tck.core.flags import CHANGING_FLAG
from tck.core.privacy import bounded_name, words_in, words_of
from tck.core.redaction import REDACTOR, Redactor
from tck.report.protocol import Status
from tck.report.writer import Recorder, StreamWriter
from tck.suite.declaration import Declaration


class Formatter(base.Formatter):  # type: ignore[misc]
    """Gives each step of a scenario its result. Whoever starts a scenario gives it a `tck_case`.

    `tck run` gives a recorder, and has each case written as it ends. Under plain behave, filters decide which scenarios
    run, and a stream names them first, so all is written at the close.
    """

    name = "provider-tck"
    description = "Cucumber Messages, with provider-tck's observations as attachments"

    def __init__(self, stream_opener: Any, config: Any, recorder: Recorder | None = None) -> None:
        super().__init__(stream_opener, config)
        self._recorder = recorder
        self._scenario: Any = None
        self._unwritten: list[Any] = []

    def scenario(self, scenario: Any) -> None:
        self._scenario = scenario
        if self._recorder is None:
            self._unwritten.append(scenario)

    def match(self, match: Any) -> None:
        if case := getattr(self._scenario, "tck_case", None):
            case.start_step()

    def result(self, step: Any) -> None:
        if case := getattr(self._scenario, "tck_case", None):
            case.finish_step(getattr(step, "tck_result", None) or _result_of(step))

    def write_gate(self, case: TestCase) -> None:
        assert self._recorder
        self._recorder.start_case(case.scenario.pickle_id, case.records[0])

    def write_rest(self, case: TestCase) -> None:
        assert self._recorder
        self._recorder.finish_case(case.records[1:-1], case.records[-1], case.facts())

    def close(self) -> None:
        if self._recorder is not None:
            return
        if cases := [scenario.tck_case for scenario in self._unwritten if hasattr(scenario, "tck_case")]:
            plan = replace(cases[0].plan, scenarios=[case.scenario for case in cases])
            self._recorder = stream = begin_stream(self.open(), plan, cases[0].records[0].began)
            for case in cases:
                self.write_gate(case)
                self.write_rest(case)
            stream.end(run_facts(plan, cases[0].declaration))
        else:
            print("No scenario went through provider-tck's hooks, so there are no messages.", file=sys.stderr)
        self.close_stream()


def _result_of(step: Any) -> Result:
    if step.status in (BehaveStatus.passed, BehaveStatus.skipped):
        return PASSED if step.status is BehaveStatus.passed else SKIPPED
    if step.status in (BehaveStatus.pending, BehaveStatus.pending_warn):
        return Result(Status.PENDING, step.error_message)
    explain = message_of if isinstance(step.exception, AssertionError) else describe
    return Result(Status.FAILED, (step.exception and explain(step.exception)) or step.error_message)


def begin_stream(file: TextIO, plan: RunPlan, began: int) -> StreamWriter:
    """Write all that comes before the first scenario. `began` is in nanoseconds."""
    stream = StreamWriter(file, REDACTOR, _own_words(plan))
    pickle_ids = {scenario.pickle_id for scenario in plan.scenarios}
    stream.begin(plan.files, pickle_ids, plan.definitions, began)
    return stream


def run_facts(plan: RunPlan, declaration: Declaration) -> dict[str, Any]:
    stack, clean = plan.stack, public_text
    deviations, missing_flags = stack.adoption.known_deviations, dict(stack.control.backend.missing_flags)
    if plan.broken_promise:
        missing_flags[CHANGING_FLAG] = plan.broken_promise.reason
    return {
        "suite": plan.suite.name,
        "flagsDigest": plan.suite.flags_digest,
        "partial": plan.options.partial,
        "timeouts": asdict(stack.timeouts),
        "timeoutScale": stack.scale,
        "baseContextKeys": list(map(clean, sorted(stack.base_context.flat()))) if stack.base_context else [],
        "inexpressible": {tag: bounded_name(clean(why)) for tag, why in declaration.inexpressible.items()},
        **({"paradigm": "client"} if stack.harness.runtime().is_client_side else {}),
        "leftOut": dict(declaration.left_out),
        "dormant": list(declaration.dormant),
        "missingFlags": {key: clean(why) for key, why in missing_flags.items()},
        "deviations": [plan.deviation_facts(deviation) for deviation in deviations],
        "tested": what_was_tested(plan),
        **({"retired": retired} if (retired := retired_among(plan.options.only, plan.files)) else {}),
    }


def what_was_tested(plan: RunPlan) -> dict[str, str]:
    """The members of `Tested`. The envelope is made from them."""

    def clean(text: object) -> str | None:
        return bounded_name(public_text(text)) if isinstance(text, str) else None

    stack = plan.stack
    identity, runtime, backend = stack.identity, stack.harness.runtime(), stack.control.backend
    own = None if type(backend).__module__.startswith("tck.") else f"the adopter's own {type(backend).__name__}"
    members = {
        "name": clean((identity.name or "").strip()) or "(no name)",
        "language": runtime.language,
        "version": clean(identity.version),
        "purl": identity.purl if clean(identity.purl) == identity.purl else None,
        "configuration": stack.adoption.name,
        "sdk": bounded_name(runtime.sdk),
        "sdkVersion": bounded_name(runtime.sdk_version),
        "backend": public_text(backend.description) if backend.description else own,
        "backendVersion": clean(backend.version),
    }
    return {name: text for name, text in members.items() if text}


def _own_words(plan: RunPlan) -> frozenset[Any]:
    flags = [*plan.suite.flags.values(), *plan.suite.extra_flags.values()]
    return words_of(flags) | words_in([[flag.key, flag.variants, flag.metadata] for flag in flags])


def public_text(text: str) -> str:
    """A name or a description. It holds a word of the base context only by chance, and baselines go by the name."""
    return Redactor(REDACTOR.secrets).text(text)
