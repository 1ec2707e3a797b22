"""Matches a stream's pickles with their results, and checks that each pickle, step and hook has exactly one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tck.core.values import show
from tck.report.problems import Code, clipped
from tck.report.protocol import Status
from tck.report.report import StepResult
from tck.report.stream import Message, RecordedResult, StartedCase, Stream
from tck.suite.compiling import ExpansionBudget, cost_of
from tck.suite.scenarios import Scenario, plain_uri, scenarios_of

_Node = tuple[str, Any]  # A node of a Gherkin document, after its kind.


def _scenarios_in(stream: Stream) -> dict[str, Scenario]:
    """Builds the scenario of each pickle, by the pickle's id. Raises TooLarge."""
    budget = ExpansionBudget()
    by_uri = defaultdict(list)
    for pickle in stream.pickles.values():
        by_uri[plain_uri(pickle.body["uri"])].append(pickle)
    scenarios: dict[str, Scenario] = {}
    for uri, pickles in by_uri.items():
        if uri not in stream.documents:
            stream.problems.add(Code.DANGLING_REFERENCE, pickles[0].line, f"There is no gherkinDocument for {uri}.")
            continue
        line, document = stream.documents[uri]
        nodes = list(_nodes(document.get("feature") or {}))
        if len(by_id := dict(nodes)) < len(nodes):
            [(id, _)] = Counter(id for id, _ in nodes).most_common(1)
            stream.problems.add(Code.DUPLICATE_ID, line, f"The document has several nodes with the id {show(id)}.")
            continue
        whole = []
        for line, pickle in pickles:
            if dangling := _dangling(pickle, by_id):
                stream.problems.add(Code.DANGLING_REFERENCE, line, f"The document of {uri} has no {dangling}.")
            else:
                budget.spend(sum(_cost(by_id[id][1]) for id in pickle["astNodeIds"]))
                budget.spend(sum(len(by_id[s["astNodeIds"][0]][1]["keyword"]) for s in pickle.get("steps") or ()))
                whole.append(pickle)
        scenarios |= {scenario.pickle_id: scenario for scenario in scenarios_of(document, whole)}
    return scenarios


def _nodes(node: Any) -> Iterator[tuple[str, _Node]]:
    """Yields every node that a pickle can refer to, with its id."""
    for member, kind in (("tags", "tag"), ("steps", "step"), ("tableBody", "row")):
        for part in node.get(member) or ():
            yield part["id"], (kind, part)
    for examples in node.get("examples") or ():
        # Each row's scenario is built from the description too, so it counts towards the row's cost.
        description = {"description": examples.get("description")}
        yield from ((id, (kind, part | description)) for id, (kind, part) in _nodes(examples))
    for child in node.get("children") or ():
        if child.get("rule"):
            yield from _nodes(child["rule"])
        elif part := child.get("scenario") or child.get("background"):
            yield part["id"], ("scenario" if child.get("scenario") else "background", part)
            yield from _nodes(part)


def _cost(node: Any) -> int:
    """Estimates the work of building a scenario from this node. Any number of pickles may refer to one node."""
    cells = sum(10 + len(cell.get("value", "")) for cell in node.get("cells", ()))
    return cells + len(node.get("name") or "") + cost_of(node.get("description") or "")


def _dangling(pickle: Any, nodes: Mapping[str, _Node]) -> str | None:
    """Returns the first node that the pickle refers to and the document lacks."""
    references = list(zip(pickle["astNodeIds"], ("scenario", "row"), strict=False))
    for step in pickle.get("steps") or ():
        references += zip(step["astNodeIds"], ("step", "row"), strict=False)
    references += ((tag["astNodeId"], "tag") for tag in pickle.get("tags") or () if tag.get("astNodeId"))
    for id, kind in references:
        if id not in nodes or nodes[id][0] != kind:
            return f"{kind} {show(id)}"
    return None


def _is_one_result(case: Any) -> bool:
    """Whether a test case has a single test step, which stands for no step, hook or definition in particular."""
    steps = case.get("testSteps") or []
    return len(steps) == 1 and not any(map(steps[0].get, ("pickleStepId", "hookId", "stepDefinitionIds")))


@dataclass(frozen=True, slots=True)
class Execution:
    """A scenario's last execution in the stream. `line` is that of its deciding result, or else of its start."""

    scenario: Scenario
    status: Status
    steps: tuple[StepResult, ...]
    line: int
    facts: Message | None


class Accounts:
    """A stream's pickles, matched with their results. Each mismatch is added to the stream's problems.

    `scenarios` has every pickle that could be read, by its id, and `executions` those that started.

    A stream `is_coarse` if it has one result for each whole scenario, as the official JavaScript tool writes. That is
    accepted only for all scenarios of another tool's stream. Otherwise a failed step could be removed unnoticed.
    """

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._add = stream.problems.add
        cases = [case.body for case in stream.cases.values()]
        self.is_coarse = bool(cases) and not stream.is_ours and all(map(_is_one_result, cases))
        self.scenarios: Mapping[str, Scenario] = _scenarios_in(stream)
        self.executions = [
            self._execution(stream.cases[attempt.case_id].body, attempt)
            for attempt in self._last_attempts(self._planned_cases())
        ]
        self._check_run()

    @property
    def failed_outside_scenarios(self) -> bool:
        finished, hooks = self.stream.finished, self.stream.run_hook_results.values()
        thrown = finished is not None and finished.body.get("exception") is not None
        return thrown or any(result.status > Status.SKIPPED for result in hooks)

    def _planned_cases(self) -> dict[str, Scenario]:
        """Returns the scenario of each test case."""
        stream = self.stream
        planned: dict[str, Scenario] = {}
        first_lines: dict[str, int] = {}
        for id, (line, case) in stream.cases.items():
            pickle_id = case["pickleId"]
            if pickle_id not in stream.pickles:
                self._add(Code.DANGLING_REFERENCE, line, f"There is no pickle {show(pickle_id)}.")
            elif (scenario := self.scenarios.get(pickle_id)) is None:
                continue
            elif (first := first_lines.setdefault(pickle_id, line)) != line:
                self._add(Code.CASE_REPEATED, line, f"{_id(scenario)} already has a test case on line {first}.")
            else:
                planned[id] = scenario
                self._check_plan(line, case, scenario)
        for pickle_id, scenario in self.scenarios.items():
            if pickle_id not in first_lines:
                self._add(Code.CASE_MISSING, stream.pickles[pickle_id].line, f"{_id(scenario)} has no test case.")
        return planned

    def _check_plan(self, line: int, case: Any, scenario: Scenario) -> None:
        stream, steps = self.stream, case.get("testSteps") or ()
        if len({step["id"] for step in steps}) < len(steps):
            self._add(Code.DUPLICATE_ID, line, f"Two test steps of {_id(scenario)} have the same id.")
        written = self._pickle_step_ids(scenario)
        if len(set(written)) < len(written):
            self._add(Code.DUPLICATE_ID, stream.pickles[scenario.pickle_id].line, "Two steps have the same id.")
        planned = [step.get("pickleStepId") for step in steps if step.get("pickleStepId") or not step.get("hookId")]
        if planned != written and not self.is_coarse:
            message = f"The test case of {_id(scenario)} does not have its pickle's steps."
            if _is_one_result(case):
                message += " One result may stand for them only in another tool's stream, and only if all do so."
            self._add(Code.STEPS_DIFFER, line, message)
        for step in steps:
            if (hook_id := step.get("hookId")) and hook_id not in stream.hooks:
                self._add(Code.DANGLING_REFERENCE, line, f"There is no hook {show(hook_id)}.")
            for id in step.get("stepDefinitionIds") or ():
                if id not in stream.step_definitions:
                    self._add(Code.DANGLING_REFERENCE, line, f"There is no step definition {show(id)}.")

    def _pickle_step_ids(self, scenario: Scenario) -> list[str]:
        return [step["id"] for step in self.stream.pickles[scenario.pickle_id].body.get("steps") or ()]

    def _last_attempts(self, planned: Mapping[str, Scenario]) -> list[StartedCase]:
        by_case: dict[str, list[StartedCase]] = defaultdict(list)
        for attempt in self.stream.attempts.values():
            if attempt.case_id in planned:
                by_case[attempt.case_id].append(attempt)
            elif attempt.case_id not in self.stream.cases:
                self._add(Code.DANGLING_REFERENCE, attempt.line, f"There is no test case {show(attempt.case_id)}.")
        for id, scenario in planned.items():
            if id in by_case:
                self._check_attempts(scenario, by_case[id])
            else:
                self._add(
                    Code.CASE_MISSING, self.stream.cases[id].line, f"The test case of {_id(scenario)} never started."
                )
        return [attempts[-1] for attempts in by_case.values()]

    def _check_attempts(self, scenario: Scenario, attempts: list[StartedCase]) -> None:
        *earlier, last = attempts
        for attempt in attempts:
            if not attempt.finished:
                self._add(Code.CASE_UNFINISHED, attempt.line, f"{_id(scenario)} started and never finished.")
        if not all(attempt.will_be_retried for attempt in earlier):
            self._add(Code.CASE_REPEATED, last.line, f"{_id(scenario)} already started on line {earlier[0].line}.")
        elif earlier:
            self._add(Code.CASE_RETRIED, last.line, f"{_id(scenario)} was retried: it took {len(attempts)} attempts.")
        elif last.is_retry:
            self._add(Code.CASE_RETRIED, last.line, f"{_id(scenario)} was retried, and its first attempt is missing.")
        if last.will_be_retried:
            self._add(Code.CASE_UNFINISHED, last.line, f"{_id(scenario)} was to be retried, and never started again.")

    def _execution(self, case: Any, attempt: StartedCase) -> Execution:
        scenario, planned = self.scenarios[case["pickleId"]], case.get("testSteps") or ()
        written = dict(zip(self._pickle_step_ids(scenario), scenario.steps, strict=True))
        steps, status, line = [], Status.UNKNOWN, attempt.line
        for test_step in planned:
            step = written.get(test_step.get("pickleStepId"))
            hook = None if step or self.is_coarse else self._hook_name(test_step.get("hookId"))
            result = attempt.results.get(test_step["id"])
            if result is None or result.status is Status.UNKNOWN:
                # UNKNOWN ranks below PASSED, so without this the scenario would count as passed.
                what = f"step {show(clipped(step.text))}" if step else f"hook {show(clipped(hook))}" if hook else "test"
                result = RecordedResult(
                    result.line if result else attempt.line, Status.UNDEFINED, "It has no result.", 0.0
                )
                self._add(Code.RESULT_MISSING, result.line, f"The {what} of {_id(scenario)} has no result.")
            if result.status > status:
                status, line = result.status, attempt.line if result.status is Status.PASSED else result.line
            observations = tuple(attempt.observations.get(test_step["id"], ()))
            steps.append(StepResult(step, hook, result.status, result.message, result.seconds, observations))
        for id in sorted(attempt.mentioned.keys() - {test_step["id"] for test_step in planned}):
            self._add(Code.DANGLING_REFERENCE, attempt.mentioned[id], f"{_id(scenario)} has no test step {show(id)}.")
        return Execution(scenario, status, tuple(steps), line, attempt.facts)

    def _hook_name(self, id: str) -> str:
        hook = self.stream.hooks.get(id)
        return (hook and hook.body.get("name")) or "hook"

    def _check_run(self) -> None:
        stream, started = self.stream, self.stream.started
        first_line = next((attempt.line for attempt in stream.attempts.values()), stream.last_line)
        if started is None:
            self._add(Code.RUN_UNFINISHED, first_line, "The run never started: there is no testRunStarted.")
        else:
            if first_line < started.line:
                self._add(Code.OUT_OF_ORDER, first_line, "A test case starts before the run does.")
            for id, line in stream.run_references.items():
                if id != started.body.get("id"):
                    self._add(Code.DANGLING_REFERENCE, line, f"No run started as {show(id)}.")
        for id, (line, hook) in stream.run_hooks.items():
            if hook["hookId"] not in stream.hooks:
                self._add(Code.DANGLING_REFERENCE, line, f"There is no hook {show(hook['hookId'])}.")
            if id not in stream.run_hook_results:
                self._add(Code.RESULT_MISSING, line, "This hook of the run has no result.")
        if stream.finished is None:
            self._add(Code.RUN_UNFINISHED, stream.last_line, "The stream ends without testRunFinished.")
        else:
            self._check_success(stream.finished.line, stream.finished.body["success"])

    def _check_success(self, line: int, success: bool) -> None:
        failed = next((e.scenario.id for e in self.executions if e.status > Status.SKIPPED), None)
        if success and (failed or self.failed_outside_scenarios):
            self._add(Code.SUCCESS_MISMATCH, line, f"The run claims success, but {failed or 'it'} did not succeed.")
        elif not (success or failed or self.failed_outside_scenarios):
            self._add(Code.SUCCESS_MISMATCH, line, "The run says that it failed, but nothing in it did.")


def _id(scenario: Scenario) -> str:
    """Returns the id, shortened. A hostile file may have a huge one, and a problem in every step."""
    return clipped(scenario.id)
