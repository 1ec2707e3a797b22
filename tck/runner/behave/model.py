"""behave's model, built from pickles, because its own parser silently disagrees with Gherkin's."""

from __future__ import annotations

import functools
from typing import Any

from behave import model, model_core
from behave.model_type import Status
from behave.parser import Parser

from tck.suite.definitions import BEHAVE_STEP_TYPES
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Scenario, Step

# behave works these out again for every step, which takes a sixth of a run.
Status.has_failed = functools.cache(Status.has_failed)
model_core.make_relpath_if_possible = functools.cache(model_core.make_relpath_if_possible)


class PickledScenario(model.Scenario):  # type: ignore[misc]
    def __init__(self, scenario: Scenario, pickle: dict[str, Any], feature: Any) -> None:
        steps = [
            _step(scenario.uri, step, BEHAVE_STEP_TYPES[pickled["type"]])
            for step, pickled in zip(scenario.steps, pickle["steps"], strict=True)
        ]
        # Without @wip, under which behave lets pending steps pass.
        tags = [model.Tag(tag[1:], scenario.line) for tag in scenario.tags if tag != "@wip"]
        super().__init__(scenario.uri, scenario.line, "Scenario", scenario.name, tags, steps, parent=feature)
        self.feature = feature
        self.source = scenario

    @property
    def effective_tags(self) -> set[str]:
        """A pickle has its feature's and its rule's already."""
        return set(self.tags)

    def compute_status(self) -> Any:
        """The formatter keeps the results. behave's own tally is slow, and nothing reads it."""
        return Status.skipped if self.should_skip else Status.passed

    def run(self, runner: Any) -> bool:
        """behave has no callback for a scenario's end, and its cleanups come after its last hook."""
        return bool(runner.run_case(self, lambda: model.Scenario.run(self, runner)))


def build_feature(file: FeatureFile, pickle_ids: set[str]) -> Any:
    node = file.document.get("feature", {})
    feature = model.Feature(file.uri, 1, "Feature", node.get("name", ""), language=node.get("language"))
    feature.parser = Parser(language="en")  # For context.execute_steps.
    # Made one at a time, so that a long suite is never in memory as behave's objects all at once.
    feature.run_items = _Scenarios(file, pickle_ids, feature)
    return feature


class _Scenarios:
    def __init__(self, file: FeatureFile, pickle_ids: set[str], feature: Any) -> None:
        self._chosen = [
            pair for pair in zip(file.scenarios, file.pickles, strict=True) if pair[0].pickle_id in pickle_ids
        ]
        self._feature = feature

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Any:
        return (PickledScenario(scenario, pickle, self._feature) for scenario, pickle in self._chosen)


def _step(uri: str, step: Step, step_type: str) -> Any:
    table = model.Table(list(step.table[0]), [list(row) for row in step.table[1:]], step.line) if step.table else None
    text = None if step.docstring is None else model.Text(step.docstring, line=step.line)
    built = model.Step(uri, step.line, step.keyword, step_type, step.text, text, table)
    built.tck_result = None
    return built
