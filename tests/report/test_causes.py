"""Level, harm and cause, from whole runs on providers with one defect or several."""

import json
import re
import xml.etree.ElementTree as ET

import pytest

from support import messages, tck
from support.adoptions import adoption, run_one
from support.commands import invoke

QUICK = "Timeouts(event=0.05, quiet=0.05, call=2)"
DEFECTS = "from tck.reference.defects import caches, calling, context, details, lifecycle, misleading, values\n"
TWO_BUGS = DEFECTS + "class Provider(values.KeyIsNotEscaped, details.MetadataIsDropped): pass"


def shown(folder, code, **arguments):
    target = adoption(folder, code, timeouts=QUICK, **arguments)
    done = tck("run", target, "--report-dir", folder / "out")
    [report] = invoke("show", folder / "out", "--format", "json").json["reports"]
    assert report["verification"] == "verified"
    return done, report


def causes(report):
    found = {}
    for scenario in report["scenarios"]:
        if "cause" in scenario:
            found.setdefault(scenario["cause"], []).append(scenario)
    return found


@pytest.mark.parametrize(
    ("defect", "only", "level", "harm", "words"),
    [
        ("caches.CacheIgnoresTheFlag", "*/one-flag-never-*", "must", "wrong-value", "another flag's value"),
        ("caches.CacheIgnoresTheType", "*/asking-as-one-type-*", "quality", "fallback", "served as another type"),
        ("caches.CacheIsNeverCleared", "*/one-change-after-*", "quality", "wrong-value", "old answer"),
        ("details.MissingFlagIsSilent", "*/a-missing-flag-is-an-error-*", "must", "signal", "gives no error"),
        ("lifecycle.ShutdownNeedsAConnection", "*/a-second-shutdown-*", "should", "crash", "raises AttributeError"),
        ("context.DatetimeRaises", "*/a_datetime", "quality", "fallback", "with a datetime attribute"),
        ("context.NoContextRaises", "*/a-resolver-takes-*", "quality", "fallback", "directly with no context"),
        ("lifecycle.ThreadOutlivesTheShutdown", "*/a-second-life-*", "quality", "resource", "leaves work running"),
        ("details.VariantIsTheValue", "*/the-variant-is-named", "quality", "signal", "variant is wrong"),
        ("details.DisabledIsAnError", "*/a-disabled-flag-gives-the-*", "quality", "signal", "for a disabled flag"),
        ("values.MismatchIsAParseError", "core/errors", "quality", "signal", "PARSE_ERROR where TYPE_MISMATCH"),
        ("lifecycle.ChangeNamesNoFlag", "*/any-kind-of-change-*", "quality", "signal", "does not name the flag"),
        ("misleading.NameIsInherited", "*/the-name-is-the-providers-*", "quality", "signal", "name is not its own"),
        ("misleading.NoFlagsMeansNotFound", "*/a-provider-that-has-not-*", "quality", "signal", "of another kind"),
        # The step looks at the variant, and the value is what is worst.
        ("values.AlwaysTheDefault", "*/the-variant-is-named/[!b]", "quality", "wrong-value", "code default is given"),
    ],
)
def test_a_defect_has_one_cause_with_the_harm_that_was_seen(tmp_path, defect, only, level, harm, words):
    target = adoption(tmp_path, f"{DEFECTS}Provider = {defect}", timeouts=QUICK)
    [run] = tck("run", target, "--partial", "--only", only + "*", "--format", "json").json["runs"]
    [(cause, failures)] = causes(run).items()
    assert words in cause
    assert {(failure["level"], failure["harm"]) for failure in failures} == {(level, harm)}


def test_two_defects_are_two_causes_in_every_output_and_the_run_prints_one_screen(tmp_path):
    done, report = shown(
        tmp_path, TWO_BUGS, known_deviations='[KnownDeviation("No metadata", scenarios=["*metadata*"])]'
    )
    keys, metadata = sorted(causes(report))
    assert (keys, metadata) == (
        "keys with unusual characters get wrong answers (? # % /)",
        "the flag metadata is wrong or missing",
    )
    assert [report["assessment"][name] for name in ("meetsEveryMust", "causes", "worstHarm")] == [
        False,
        2,
        "wrong-value",
    ]
    assert len(done.out.splitlines()) < 36
    assert done.out.index(f"✗ {keys}: wrong-value, must") < done.out.index(f"! {metadata}: signal, should")
    assert re.search(r"MUSTs asked, \d+ broken", " ".join(done.out.split()))
    failed = [scenario["id"] for scenario in report["scenarios"] if "harm" in scenario]
    assert f"{len(failed)} failed ({len(causes(report)[metadata])} known deviations)" in done.out

    outputs = {form: invoke("show", tmp_path / "out", "--format", form).out for form in ("text", "junit", "html")}
    assert [form for form, text in outputs.items() if keys not in text or not all(id in text for id in failed)] == []
    badge = ET.fromstring(invoke("show", tmp_path / "out", "--format", "badge").out)
    assert "edge cases: wrong-value" in badge.get("aria-label")
    attached = messages(tmp_path / "out/mine.ndjson", "attachment")
    facts = [json.loads(one["body"]) for one in attached if "scenario" in one["mediaType"]]
    assert [(one["id"], one["level"], one.get("harm")) for one in facts] == [
        (one["id"], one["level"], one.get("harm")) for one in report["scenarios"]
    ]


@pytest.mark.parametrize("part", ["uuid.uuid4()", "''.join(random.choices(string.ascii_letters, k=12))", "key"])
def test_a_part_of_the_message_that_varies_does_not_split_a_cause(tmp_path, part):
    code = f"""
    import random, string, uuid
    class Provider(ReferenceProvider):
        def resolve(self, type, key, default, context):
            raise RuntimeError(f"request {{{part}}} for a {{type}} was refused")
    """
    [run] = tck("run", adoption(tmp_path, code, capabilities="set()"), "--format", "json").json["runs"]
    assert list(causes(run)) == ["it fails with GENERAL: request … for a … was refused"]


def test_two_messages_that_differ_are_two_causes_and_a_secret_is_in_neither(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        def convert(self, value, type):
            if type in ("float", "integer"):
                raise KeyError("variant") if type == "float" else OSError("bad token hunter-string-flag-2")
            return super().convert(value, type)
    """
    done, report = shown(tmp_path, code, capabilities="set()", secrets='["hunter-string-flag-2"]')
    assert sorted(causes(report)) == ["it fails with GENERAL: 'variant'", "it fails with GENERAL: bad token [redacted]"]
    assert "hunter" not in done.out + (tmp_path / "out/mine.ndjson").read_text()


def test_a_failure_below_must_leaves_every_must_met_and_is_still_red(tmp_path):
    done, report = shown(tmp_path, DEFECTS + "Provider = details.VariantIsTheValue")
    assessment = [report["assessment"][name] for name in ("meetsEveryMust", "causes", "worstHarm")]
    assert (done.code, assessment) == (1, [True, 1, "signal"])


def test_a_must_that_was_not_tested_is_not_met(tmp_path):
    backend = 'InProcess(store.seed, missing_flags={"string-zero-flag": "no empty text"})'
    done, report = shown(tmp_path, "", backend=backend)
    assert (done.code, report["assessment"]["meetsEveryMust"]) == (3, None)


def test_a_failure_in_the_adopters_own_step_has_an_unknown_harm(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/own.feature").write_text("Feature: f\n Scenario: s\n  Then it is so\n")
    (tmp_path / "more/steps.py").write_text("from behave import then\n@then('it is so')\ndef _(context): assert False")
    deviation = '[KnownDeviation("Ours", scenarios=["extensions"], harm="crash")]'
    run = run_one(adoption(tmp_path, extensions='"more"', known_deviations=deviation), partial=True, only="extensions")
    assert [(result.level, result.harm, result.outcome) for result in run.report.results] == [
        ("unknown", "unknown", "failed")
    ]


def causes_of_a_run(folder, code, *only):
    patterns = [word for pattern in only for word in ("--only", pattern)]
    target = adoption(folder, DEFECTS + code, timeouts=QUICK, known_deviations='[KnownDeviation("x", scenarios=["*"])]')
    [run] = tck("run", target, "--partial", *patterns, "--format", "json").json["runs"]
    return causes(run)


@pytest.mark.parametrize(
    ("defect", "files", "words"),
    [
        ("caches.CacheHitIsBare", ["repetition", "flag-metadata"], "is wrong or missing, when asked again"),
        ("caches.CacheIsNeverCleared", ["updates"], "the old answer is still given"),
        ("context.AttributesAreDropped", ["attributes", "updates"], "the value is the one for another context"),
        ("details.MissingFlagIsSilent", ["failures", "keys"], "a flag that does not exist gives no error"),
        ("values.FalsyValueIsAbsent", ["values", "attributes"], "the code default is given with no error"),
        ("lifecycle.NoReadyAfterAnOutage", ["signals", "recovery"], "the status is"),
    ],
)
def test_the_symptoms_of_one_defect_are_one_cause(tmp_path, defect, files, words):
    [cause] = causes_of_a_run(tmp_path, f"Provider = {defect}", *(f"extended/{name}" for name in files))
    assert words in cause


@pytest.mark.parametrize(
    ("defects", "files"),
    [
        ("caches.CacheIsNeverCleared, details.VariantIsTheValue", ["repetition", "updates"]),
        ("caches.CacheIsNeverCleared, values.TextIsTrimmed", ["updates", "values"]),
        ("values.KeyIsNotEscaped, values.TextIsTrimmed", ["keys", "values"]),
    ],
)
def test_two_unrelated_defects_stay_two_causes(tmp_path, defects, files):
    found = causes_of_a_run(tmp_path, f"class Provider({defects}): pass", *(f"extended/{name}" for name in files))
    assert len(found) == 2, list(found)
