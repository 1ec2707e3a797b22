"""Runs the suite under pytest: `test_conformance = tck.pytest.scenarios("conformance.py")`.

This is not a pytest plugin, so it does not slow down projects that never import it.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
from filelock import FileLock

from tck.conformance.options import RunOptions, Settings, read_settings
from tck.conformance.render import repeat_command
from tck.conformance.run_pool import PlannedRun, RunPool
from tck.conformance.running import run_adoptions
from tck.core.adoption import Adoption
from tck.core.errors import SetupError
from tck.core.targets import being_imported, split_target
from tck.output.document import inert, printable
from tck.report.assessment import assess
from tck.report.attachments import DeviationFacts
from tck.report.folder import mark_refused_run
from tck.report.headline import headline
from tck.report.report import Outcome, Report, ScenarioResult
from tck.report.summary import UNSTEADY_ADVICE, attempts_in_words, explanation
from tck.suite.scenarios import digest

__all__ = ["scenarios"]

_COMMA = ":"  # Replaces a comma in -k, whose expressions cannot contain one.
_results_by_run = pytest.StashKey[dict[str, Any]]()


class ScenarioFailed(pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """Raised for what a known deviation can excuse: a failure, or a flag that the backend lacks."""


@dataclass(frozen=True, eq=False)
class _Run:
    planned: PlannedRun
    options: RunOptions
    settings: Settings


def scenarios(
    *targets: Adoption | str | os.PathLike[str], suite: str | os.PathLike[str] | None = None, workers: int | None = None
) -> Any:
    """Returns a test with one item for each scenario of each adoption. Assign it to a name that starts with `test`.

    A target is an Adoption in a variable of the calling module, or a path relative to that module's folder. Arguments
    that are left out come from `[tool.tck]`.
    """
    __tracebackhide__ = True
    if being_imported:
        return None  # A worker is importing the test module for its adoption.
    frames = [info.frame for info in inspect.stack(0)[1:]]
    caller = frames[0].f_globals
    folder = Path(caller["__file__"]).parent
    settings = None
    try:
        settings = read_settings(folder)
        names = [_name_of(target, caller) for target in targets] or settings.targets
        if not names:
            raise SetupError("There is no target.", "Name one, or set targets in [tool.tck].")
        chosen = settings.suite if suite is None else _located(suite, folder)
        options = RunOptions(
            chosen, settings.steps, expect_deviations=True, keep_output=True, workers=workers or settings.workers
        )
        with RunPool(options) as pool:
            runs = [_Run(planned, options, settings) for planned in pool.plan(names)]
        items = [item for run in runs for item in _items(run, with_name=len(runs) > 1)]
    except SetupError as error:
        if settings and settings.report_dir:
            mark_refused_run(Path(settings.report_dir))
        raise pytest.Collector.CollectError(_shown(str(error))) from None
    _let_k_take_ids(frames)
    return pytest.mark.parametrize(("tck_run", "tck_scenario"), items)(_make_test())


def _let_k_take_ids(frames: Sequence[FrameType]) -> None:
    """Lets -k select ids with commas. Without a plugin, pytest's configuration is found through the call stack."""
    collectors = (frame.f_locals.get("self") for frame in frames[1:])
    config = next((collector.config for collector in collectors if isinstance(collector, pytest.Module)), None)
    if config and "," in config.option.keyword:
        config.option.keyword = config.option.keyword.replace(",", _COMMA)
        config.pluginmanager.register(_IdsAsKeywords())


class _IdsAsKeywords:
    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.extra_keyword_matches.add(item.name.replace(",", _COMMA))


def _name_of(target: Adoption | str | os.PathLike[str], caller: dict[str, Any]) -> str:
    if not isinstance(target, Adoption):
        return _located(target, Path(caller["__file__"]).parent)
    variable = next((name for name, value in caller.items() if value is target), None)
    if variable is None:
        raise SetupError(
            f"The adoption {target.name} is in no variable.", "Assign it to one: a worker imports it by name."
        )
    return f"{os.path.relpath(caller['__file__'])}:{variable}"


def _located(given: str | os.PathLike[str], folder: Path) -> str:
    """Resolves a path next to the test module if it exists there. Otherwise returns it unchanged."""
    name = os.fspath(given)
    is_beside = name not in ("full", "core") and (folder / split_target(name)[0]).exists()
    return os.path.relpath(folder / name) if is_beside else name


def _items(run: _Run, *, with_name: bool) -> list[Any]:
    marks: dict[str, Any] = {}
    for deviation in run.planned.deviations:
        for pattern in deviation["unmatched"]:
            raise SetupError(f'The deviation "{deviation["summary"]}" names {pattern}, which matches no scenario.')
        facts = DeviationFacts.model_validate(deviation)
        for id in facts.ids:
            if (strict := not facts.intermittent) or id not in marks:
                marks[id] = pytest.mark.xfail(reason=_shown(deviation["summary"]), strict=strict, raises=ScenarioFailed)
    prefix = f"{run.planned.name}:" * with_name
    return [pytest.param(run, id, id=prefix + id, marks=marks.get(id, ())) for id in run.planned.scenario_ids]


def _make_test() -> Callable[..., None]:
    def test(tck_run: _Run, tck_scenario: str, request: Any, tmp_path_factory: Any) -> None:
        results = _results(tck_run, request, tmp_path_factory.getbasetemp())
        if results["error"]:
            pytest.fail(_shown(f"The run did not finish. {results['error']}"), pytrace=False)
        outcome, message, output = results["scenarios"][tck_scenario]
        print(_shown(output), end="")  # For pytest to capture, and to show as it shows any test's.
        if outcome in ("known deviation", "not tested"):
            raise ScenarioFailed(message, pytrace=False)
        if outcome in ("failed", "unsteady"):
            pytest.fail(message, pytrace=False)
        if outcome != "passed":
            pytest.skip(message)

    return test


def _results(run: _Run, request: Any, scratch: Path) -> Any:
    """Returns the run's results. The first item runs all selected scenarios, and under xdist the others wait."""
    known = request.config.stash.setdefault(_results_by_run, {})
    key = f"{request.node.nodeid.partition('[')[0]}-{run.planned.name}"
    if key not in known:
        shared = scratch.parent if hasattr(request.config, "workerinput") else scratch
        file = shared / f"tck-{digest(key, 16)}.json"
        # One lock for all, since adoptions may share a testbed.
        with FileLock(shared / "tck.lock"):
            if not file.exists():
                file.write_text(json.dumps(_execute(run, request.session.items, request.config)), encoding="utf-8")
        known[key] = json.loads(file.read_text(encoding="utf-8"))
        request.config.pluginmanager.register(_Summary(known[key]["note"]))
    return known[key]


def _execute(run: _Run, items: list[Any], config: Any) -> dict[str, Any]:
    parameters = (getattr(item, "callspec", None) and item.callspec.params for item in items)
    selected = [given["tck_scenario"] for given in parameters if given and given.get("tck_run") is run]
    is_partial = set(selected) != set(run.planned.scenario_ids)
    options = replace(run.options, partial=True, only=selected) if is_partial else run.options
    if config.getoption("capture") == "no":
        options = replace(options, prompts=True, pdb=bool(config.getoption("usepdb", False)))
    try:
        [finished] = run_adoptions([run.planned.target], options, run.settings.report_dir).runs
    except SetupError as error:
        return {"error": str(error), "note": None}
    if finished.report is None or finished.verdict is None or finished.verdict.gaps:
        return {"error": str(finished.error or (finished.verdict and " ".join(finished.verdict.gaps))), "note": None}
    report = finished.report

    def outcome(result: ScenarioResult) -> Outcome:
        if result.beyond:
            return Outcome.SKIPPED
        return Outcome.FAILED if report.is_unexpectedly_untested(result) else result.outcome

    where = "This was a partial run, not a conformance result." if is_partial else finished.envelope_path
    lines = [f"{finished.name}: {headline(assess(report)).text}", *finished.verdict.notes]
    lines += filter(None, [finished.declaration_note, str(where or "")])
    return {
        "error": None,
        "note": "\n".join(lines),
        "scenarios": {
            result.id: [outcome(result), _shown(_explanation(run, report, result)), finished.outputs.get(result.id, "")]
            for result in report.results
        },
    }


def _explanation(run: _Run, report: Report, result: ScenarioResult) -> str:
    if result.outcome is Outcome.UNSTEADY:
        return f"It is unsteady.\n{attempts_in_words(result)}\n{UNSTEADY_ADVICE}"
    if not result.outcome.is_failure:
        return result.message or "It skipped itself."
    return explanation(report, result, functools.partial(repeat_command, run.planned.target, run.options, run.settings))


def _shown(text: str) -> str:
    """Escapes text for pytest's output, which rewraps long lines."""
    return inert(printable(text), rewrapped=True)


class _Summary:
    def __init__(self, note: str | None) -> None:
        self._note = note

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._note:
            terminalreporter.write_line(_shown(f"provider-tck, {self._note}"))
