"""Renders reports as one self-contained HTML file.

The templates render each report's summary. Scenarios are embedded as JSON, and the scripts draw them on demand.

Reports of one suite mostly have the same content. So each step, observation and course (all of a scenario's step
results) is stored once, in `shared`, and referred to by index. A result adds only its timings. scenario.js reads this.
"""

from __future__ import annotations

import base64
import functools
import hashlib
import json
import re
from collections.abc import Hashable
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tck.core.capabilities import CLIENT_ONLY, DECLARABLE
from tck.core.harm import HARM_MEANINGS, Harm
from tck.core.observations import Call, Evaluation, Event, Observation
from tck.core.values import show
from tck.core.version import VERSION
from tck.output.document import counted, one_line, printable
from tck.report import summary
from tck.report.headline import other_parts
from tck.report.protocol import Status
from tck.report.report import BY_CONCERN, MANDATORY, Gap, Outcome, ScenarioResult, State, StepResult, tally
from tck.show.matrix import CapabilityRow, ScenarioRow
from tck.show.overview import cells_of, claimed_parts, overview
from tck.show.render import MEANINGS, backend_of, provider_of, reasons_for_status, suite_of
from tck.show.result import ReportStatus, ShownReport, ShownReports
from tck.suite.requirements import ALSO_CITED, REQUIREMENTS, Level
from tck.suite.scenarios import EXTENSIONS, Step
from tck.suite.situations import SITUATION_MEANINGS

_STATES: dict[State, int] = {state: number for number, state in enumerate([*BY_CONCERN, *Gap])}
_CAPABILITY_MEANINGS = {
    MANDATORY: "scenarios that need no capability, of any level",
    EXTENSIONS: "the adopter's own scenarios",
    **{tag: capability.meaning for tag, capability in DECLARABLE.items()},
}
_MAX_VALUE = 4000  # About a screen of text. The stream has the whole value.
_STYLES = ("page.css", "states.css", "report.css", "scenario.css", "overview.css", "matrix.css")
_SCRIPTS = (
    "common.js",
    "address.js",
    "selection.js",
    "scenario.js",
    "report.js",
    "overview.js",
    "matrix.js",
    "routes.js",
)
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)

_REQUIREMENTS = {
    **{number: f"{requirement.level}: {requirement.summary}" for number, requirement in REQUIREMENTS.items()},
    **{number: f"Of the SDK: {text}" for number, text in ALSO_CITED.items()},
}
_LEVELS = {
    Level.MUST: "It checks a MUST that the specification puts on a provider.",
    Level.SHOULD: "It checks a SHOULD of the specification.",
    Level.QUALITY: "It checks more than the specification requires, and says why.",
    Level.UNKNOWN: "It cites no requirement, or its report records no levels.",
}
_HARMS = {
    **{harm: f"The application {meaning}." for harm, meaning in HARM_MEANINGS.items()},
    Harm.UNKNOWN: "The report does not show enough to tell.",
}
_LEGEND: dict[State, str] = {
    Outcome.PASSED: "The provider did what the scenario asks.",
    Outcome.FAILED: "It failed, and no known deviation describes the failure.",
    Outcome.KNOWN_DEVIATION: "It failed as a known deviation describes.",
    Outcome.UNSTEADY: "It failed, and did not fail again when it was repeated alone. This is inconclusive.",
    Outcome.NOT_TESTED: "The question could not be put, through no fault of the provider's.",
    Outcome.DECLINED: "The scenario needs a capability that is not declared.",
    Outcome.INEXPRESSIBLE: "The SDK cannot express the scenario, in this language or on this side (client or server).",
    Outcome.SKIPPED: "It skipped itself, which only an extension may do.",
    Gap.NOT_EXAMINED: "Each of the capability's scenarios also needs one that is not declared.",
    Gap.NOT_IN_SUITE: "The report's suite does not have this scenario.",
    Gap.NO_RESULTS: "The report's results could not be read.",
}


def to_html(all_shown: ShownReports, home: str | None = None) -> str:
    """Renders the page. `home` is the address of the provider's page, in a site."""
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    data = json.dumps(_page_data(all_shown), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    page = _environment().get_template("page.jinja")
    return page.render(
        all_shown=all_shown,
        home=home,
        style=Markup(style),
        script=Markup(script),
        data=Markup(data.replace("<", "\\u003c")),  # Else a report's text could close the script element.
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'; "
        "form-action 'none'; require-trusted-types-for 'script'",
    )


def to_plain_html(template: str, **values: object) -> str:
    """Renders one of the site's own pages, which have no script."""
    style = _joined((*_STYLES, "site.css"))
    policy = f"default-src 'none'; img-src 'self'; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    return _environment().get_template(template).render(values, style=Markup(style), policy=policy)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("tck.show", "page"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"slug": _slug, "counted": counted, "tally": tally}
    environment.tests["web_address"] = lambda text: bool(_WEB_ADDRESS.fullmatch(text)) and text.isprintable()
    environment.globals.update(
        Outcome=Outcome,
        ReportStatus=ReportStatus,
        legend=_LEGEND,
        situations=SITUATION_MEANINGS,
        overview=overview,
        other_parts=other_parts,
        harms=_HARMS,
        levels=_LEVELS,
        backend_of=backend_of,
        headline_parts=claimed_parts,
        report_link=_report_link,
        suite_of=suite_of,
        reasons_for_status=reasons_for_status,
        MEANINGS=MEANINGS,
        summary=summary,
        version=VERSION,
    )
    return environment


@functools.cache
def _joined(names: tuple[str, ...]) -> str:
    return "".join(files("tck.show").joinpath("page").joinpath(name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


class _Shared(dict[Hashable, int]):
    """Maps values to their indexes, adding each new value when it is looked up."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = position = len(self)
        return position


def _slug(word: str) -> str:
    """Returns the CSS class of a state or a status."""
    return re.sub("[^a-z]+", "-", word)


def _report_link(shown: ShownReport) -> str:
    return f"#report={quote(one_line(shown.label))}"


def _page_data(all_shown: ShownReports) -> dict[str, Any]:
    matrix, shared = all_shown.matrix, _Shared()
    positions = {id(row): position for position, row in enumerate(matrix.rows)}
    reports = list(map(_report, all_shown.reports))
    causes = [{id(f): n for n, c in enumerate(s.assessment.causes) for f in c.failures} for s in all_shown.reports]
    for position, row in enumerate(matrix.rows):
        for column, result in row.results.items():
            deviations = _deviations(result, all_shown.reports[column])
            encoded = _result(result, causes[column].get(id(result)), deviations, shared)
            reports[column]["results"].append([position, *encoded])
    return {
        "states": [
            {"word": str(state), "counted": summary.word_for(state), "slug": _slug(state), "meaning": _LEGEND[state]}
            for state in _STATES
        ],
        "harms": _HARMS,
        "levels": _LEVELS,
        "situations": {one: {"label": one.label, "meaning": meaning} for one, meaning in SITUATION_MEANINGS.items()},
        "requirements": _REQUIREMENTS,
        "reports": reports,
        "scenarios": _printable([_scenario(row) for row in matrix.rows]),
        "groups": [_group(group, positions) for group in matrix.groups],
        "shared": _printable(list(shared)),
    }


def _deviations(result: ScenarioResult, shown: ShownReport) -> tuple[int, ...]:
    """Returns the indexes of the deviations that explain a failure or a withheld capability."""
    if result.outcome is Outcome.DECLINED and (envelope := shown.verification.envelope):
        return tuple(n for n, each in enumerate(envelope.known_deviations or ()) if each.capability in result.missing)
    return result.deviations if result.outcome.is_failure else ()


def _printable(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, dict):
        return {name: _printable(member) for name, member in value.items()}
    return [_printable(item) for item in value] if isinstance(value, (list, tuple)) else value


def _report(shown: ShownReport) -> dict[str, Any]:
    envelope = shown.verification.envelope
    return {
        "label": one_line(shown.label),
        "status": {"word": str(shown.status), "slug": _slug(shown.status)},
        "suite": one_line(suite_of(shown)),
        "provider": one_line(provider_of(shown)),
        "backend": one_line(backend_of(shown)),
        "deviations": [printable(d.summary) for d in (envelope and envelope.known_deviations) or ()],
        "language": one_line(shown.language),
        "isClientSide": shown.client_side,
        "standings": [
            {"text": cell.line.text, "tone": cell.line.tone, "share": cell.share, "figure": cell.figure}
            for cell in cells_of(shown)
        ],
        "causes": [{"text": printable(cause.text), "harm": cause.harm} for cause in shown.assessment.causes],
        "hasResults": shown.report is not None,
        "results": [],
    }


def _scenario(row: ScenarioRow) -> dict[str, Any]:
    scenario, grounds = row.scenario, next(iter(row.results.values())).grounds
    return {
        "key": row.key,
        "id": scenario.id,
        "name": scenario.name,
        "example": [cell if cell and cell == cell.strip() else f'"{cell}"' for cell in scenario.example],
        "tags": scenario.tags,
        "requirements": grounds.requirements,
        "quality": grounds.quality,
        "isClientSide": not CLIENT_ONLY.keys().isdisjoint(scenario.tags),
        "text": " ".join(word for step in scenario.steps for word in _words(step)),
    }


def _words(step: Step) -> list[str]:
    return [step.text, *(cell for row in step.table or () for cell in row), step.docstring or ""]


def _group(group: CapabilityRow, positions: dict[int, int]) -> dict[str, Any]:
    return {
        "name": one_line(group.name),
        "label": one_line(summary.group_label(group.name)),
        "isForBothSides": group.name.startswith("@") and group.name not in CLIENT_ONLY,
        "absent": [cell.absent for cell in group.cells],
        "meaning": _CAPABILITY_MEANINGS.get(group.name, ""),
        "scenarios": [positions[id(row)] for row in group.rows],
        "states": [_STATES[cell.state] for cell in group.cells],
        "withheld": [column for column, cell in enumerate(group.cells) if cell.withheld],
    }


def _result(result: ScenarioResult, cause: int | None, deviations: tuple[int, ...], shared: _Shared) -> list[float]:
    """Encodes a result: its state, its course, its duration, and the time of each event and call, in milliseconds."""
    unreported = [StepResult(s, None, Status.UNKNOWN, None, 0, ()) for s in result.scenario.steps if result.is_coarse]
    steps = tuple(_step_result(step, shared) for step in (*unreported, *result.steps))
    place = shared[f"{result.scenario.uri}:{result.scenario.line}"]
    attempts = summary.attempts_in_words(result)
    grades = result.level, result.harm, cause, attempts, result.situation, result.contradicted
    course = shared[steps, place, deviations, result.base_context_added, *grades]
    seconds = [sum(step.seconds for step in result.steps)]
    seconds += [o.at if isinstance(o, Event) else o.seconds for o in result.observations if isinstance(o, Event | Call)]
    return [_STATES[result.outcome], course, *(round(min(max(0, each), 1e9) * 1000, 1) for each in seconds)]


def _step_result(result: StepResult, shared: _Shared) -> int:
    step = result.step or (Step("", result.hook, 0) if result.hook else Step("Scenario", "as a whole", 0))
    written = shared[step.keyword, step.text, step.table, step.docstring]
    observations = tuple(shared[_observation(observation)] for observation in result.observations)
    return shared[written, result.status.name.lower(), shared[result.message], observations]


def _observation(observation: Observation) -> tuple[Hashable, ...]:
    """Encodes an observation: its kind, its main line, labelled extra lines, and an event's sequence and kind."""
    extras: list[tuple[str, str]] = []
    if isinstance(observation, Evaluation):
        extras.append(("got", observation.answer))
        if (whole := show(observation.value, _MAX_VALUE)) != show(observation.value):
            extras.append(("value", whole))
        if observation.altered:
            extras.append(("altered", ", ".join(observation.altered)))
    if isinstance(observation, Call) and observation.unexamined:
        extras.append(("not examined", "; ".join(observation.unexamined)))
    if not isinstance(observation, Call) and observation.metadata:
        extras.append(("metadata", show(observation.metadata, _MAX_VALUE)))
    if isinstance(observation, Evaluation):
        return "asked", str(observation.request), tuple(extras)
    if isinstance(observation, Event):
        return "event", str(observation), tuple(extras), observation.sequence, observation.kind
    return "call", str(observation), tuple(extras)
