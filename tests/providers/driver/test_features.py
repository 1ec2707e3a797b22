"""A driver is sent only the parts of the protocol that it announces, and what needs another is not tested."""

import dataclasses
import json

import pytest

from tck.core.errors import NoWitness
from tck.core.observations import Request
from tck.providers.driver.features import FEATURE_OF_PART, FEATURES, OWNERS, Source, names_from, require_features

from support import ROOT
from support.adoptions import outcomes, run_one
from support.commands import invoke
from support.drivers import begin, harness_for, tampered, target
from support.schemas import conforming

DEFINITIONS = json.loads((ROOT / "schemas/driver-protocol.schema.json").read_text())["$defs"]
TAMPERING = "extended/isolation"
# Greets as the released pages say, and exits at any request that they do not have.
RELEASED = """
if op == "hello":
    reply["result"] = {{name: reply["result"][name] for name in ("version", "language", "sdk", "exports")}}
    reply["result"] |= {{"requests": {requests}}} if {requests} else {{}}
released = "hello echo build register evaluate events watch status initialize shutdown metadata version hooks track"
assert op in [*released.split(), "leaks", "release", "seed", "stop", "start", "from-a-later-release", *{requests}]
assert request.keys().isdisjoint(["hold", "interrupted", "insecurePage"])
assert not any(type(one["default"]) is float and one["default"].is_integer() for one in request.get("requests", ()))
if op == "version": reply["result"] = None
"""


def without(folder, *names):
    change = f"""
    if op == "hello":
        reply["result"]["features"] = [name for name in reply["result"]["features"] if name not in {names}]
    print(line, end="", file=open({str(folder / "sent")!r}, "a"))
    """
    return tampered(folder, change)


def object_form(form):
    """Follows references, lists and maps to the description of an object."""
    while "properties" not in form:
        inner = form.get("items") or form.get("additionalProperties") or form.get("anyOf", [None])[0]
        form = inner or DEFINITIONS[form["$ref"].rpartition("/")[2]]
    return form


def parts_described(owner, form):
    for name, member in form["properties"].items():
        part, choices = f"{owner}.{name}", member.get("enum") or [member.get("const")]
        if member.get("type") == "boolean" and part not in FEATURE_OF_PART:
            choices = [True, False]
        if name not in ("id", "op"):
            yield from (
                part if choice in (None, 1) and choice is not True else f"{part}={str(choice).lower()}"
                for choice in choices
            )
        if name in OWNERS:
            yield from parts_described(OWNERS[name], object_form(member))
        else:
            assert "properties" not in member, f"{part} holds an object of the protocol, so it belongs in OWNERS"


def test_each_part_of_the_protocol_belongs_to_exactly_one_feature():
    forms = {form["properties"]["op"]["const"]: form for form in DEFINITIONS["request"]["oneOf"]}
    described = {*forms, *(part for op, form in forms.items() for part in parts_described(op, form))}
    assert sorted(part for feature in FEATURES for part in feature.parts.split()) == sorted(described)
    members = {part.partition("=")[0] for part in described}
    assert {f"request.{field.name}" for field in dataclasses.fields(Request)} <= members


def test_a_driver_with_no_list_never_gains_a_feature():
    """Version 1 is closed. A new part of the protocol needs a feature that drivers announce."""
    implied = [feature for feature in FEATURES if feature.source is not Source.ANNOUNCED]
    assert sum(len(feature.parts.split()) for feature in implied) == 84


def test_the_manual_names_each_feature():
    text = (ROOT / "docs/protocols.md").read_text().partition("### Features")[2].partition("\n### ")[0]
    assert [name for name in names_from(Source.VERSION_1, Source.ANNOUNCED) if f"`{name}`" not in text] == []


@pytest.mark.parametrize(
    ("op", "arguments"),
    [
        ("pause", {}),
        ("status", {"fresh": True}),
        ("evaluate", {"requests": [{"flag": "a"}, {"context": {"scope": 1}}]}),
        ("hooks", {"request": {"style": "lazy"}}),
        ("build", {"endpoint": {"rules": {"a": [{"operator": "before"}]}}}),
    ],
)
def test_a_part_that_belongs_to_no_feature_is_never_sent(op, arguments):
    with pytest.raises(LookupError, match="belongs to no feature"):
        require_features(op, arguments, set(names_from(*Source)))


def test_a_scenario_that_needs_an_unannounced_member_is_not_tested(tmp_path):
    run = run_one(target(tmp_path, odd=without(tmp_path, "tamper")), partial=True, only=[TAMPERING])
    untested = [result for result in run.report.results if result.outcome == "not tested"]
    tampering = [r for r in run.report.results if any("the caller changed" in step.text for step in r.scenario.steps)]
    assert (run.exit_code, set(outcomes(run).values())) == (0, {"passed", "not tested"})
    assert untested == tampering and all('the feature "tamper"' in result.message for result in untested)
    assert '"tamper"' not in (tmp_path / "sent").read_text()


def test_a_driver_that_cannot_hold_an_event_back_is_asked_without_that(tmp_path):
    run = run_one(
        target(tmp_path, odd=without(tmp_path, "hold")), partial=True, only=["extended/starting/it-emits-ready*"]
    )
    assert set(outcomes(run).values()) == {"passed"}
    assert '"hold"' not in (tmp_path / "sent").read_text()


def test_a_rule_that_the_driver_cannot_pass_on_is_not_tested(tmp_path):
    given = f"{without(tmp_path, 'dateRules')!r}, capabilities=Capability.declarable() | {{'@date-rules'}}"
    run = run_one(target(tmp_path, odd=given), partial=True, tags="@date-rules")
    assert (run.exit_code, set(outcomes(run).values())) == (3, {"not tested"})


@pytest.mark.parametrize("requests", [[], ["swap", "blockers", "endLoop"]], ids=["6debaa7", "69a3456"])
def test_a_driver_written_to_a_released_page_is_asked_as_before(tmp_path, requests):
    only = ["core", TAMPERING, "extended/instances", "extended/exit", "extended/async/*second-event-loop"]
    only += ["extended/attributes", "extended/values", "extended/hooks", "extended/tracking"]
    conformance = target(tmp_path, old=tampered(tmp_path, RELEASED.format(requests=requests)))
    run = run_one(conformance, partial=True, only=only)
    found = {(id.split("/")[1], outcome) for id, outcome in outcomes(run).items() if outcome != "declined"}
    assert run.exit_code == 0 and {("isolation", "passed"), ("async", "passed"), ("events", "passed")} <= found
    assert {file for file, outcome in found if outcome == "inexpressible"} == (
        set() if requests else {"instances", "exit"}
    )
    assert not run.report.untested and not run.report.beyond("driver")
    assert invoke("driver", "check", conformance).code == 0


def test_the_driver_goes_on_after_a_request_was_withheld(tmp_path):
    with harness_for(without(tmp_path, "together", "endLoop")) as harness:
        request = Request("string-flag", "string", "none")
        with pytest.raises(NoWitness, match="make evaluations overlap"):
            begin(harness, tmp_path).evaluate([request], together=True)
        with pytest.raises(NoWitness, match="endLoop"):
            harness.end_event_loop()
        assert harness.evaluate([request])[0].value == "hi"


def test_no_command_asks_through_a_driver_that_would_drop_the_base_context(tmp_path):
    context = "__import__('openfeature.evaluation_context').evaluation_context.EvaluationContext('user')"
    conformance = target(tmp_path, odd=f"{without(tmp_path, 'baseContext')!r}, context={context}")
    fixture = ROOT / "tests/released/project/fixture.json"
    for command in (
        ("run", conformance),
        ("capture", conformance, "--fixtures", fixture, "-o", tmp_path / "capture.json"),
    ):
        done = invoke(*command)
        assert done.code == 2 and "baseContext" in done.err, done


def test_driver_check_lists_the_features_and_tries_only_those(tmp_path):
    change = """if op == "hello": reply["result"]["features"] = "events status tagged shutdown hoks".split()"""
    conformance = target(tmp_path, odd=tampered(tmp_path, change))
    [driver] = conforming(invoke("driver", "check", conformance, "--format", "json").json, "driver-check")["drivers"]
    checks = {check["id"]: check["outcome"] for check in driver["checks"]}
    assert (driver["exit"], checks["hooks"], checks["start"]) == (0, "inexpressible", "kept")
    assert "hooks" in driver["features"]["lacking"] and driver["features"]["unknown"] == ["hoks"]
    assert "does not know the features hoks" in invoke("driver", "check", conformance).out
