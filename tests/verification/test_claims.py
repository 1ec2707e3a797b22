"""Sound reports, and what `--require` makes of them."""

import json

import pytest

from tck.core.errors import SetupError
from tck.report.report import Outcome, tally
from tck.suite.loading import load_suite
from tck.verification.verifying import verify

from support import tck, write
from support.reports import Forgery, coarse_report, foreign_suite, real_report, real_report_path
from support.schemas import validator
from support.verifying import claim_missing_flag, codes, edit_run_facts, stop_at_gate

ADOPTION = """
    from openfeature.evaluation_context import EvaluationContext
    from tck import Adoption, Capability, KnownDeviation
    from tck.reference.provider import ReferenceProvider
    from tck.reference.provider import Store

    store = Store()
    backend = store.backend()
    backend.missing_flags = {"huge-integer-flag": "it has 32 bits"}
    adoption = Adoption(
        name="odd",
        backend=backend,
        provider=lambda endpoint: ReferenceProvider(store),
        capabilities=Capability.declarable_except("@variants") | {"@tracking"},
        known_deviations=[KnownDeviation("Ours fails", scenarios=["extensions/mine/it-fails"])],
        context=EvaluationContext(attributes={"plan": "free", "ratio": 2.0}),
        extensions="mine",
    )
"""
EXTENSION = """
    Feature: Mine
      @tracking @slow
      Scenario: Under a capability that the suite lacks
        Given a stable provider

      @variants
      Scenario: Declined
        Given a stable provider

      Scenario: It fails
        Given a stable provider
        Then the client should be in stale state
"""


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """A real run with all that the reference's has not."""
    folder = tmp_path_factory.mktemp("odd")
    write(folder / "mine/mine.feature", EXTENSION)
    finished = tck("run", write(folder / "odd.py", ADOPTION), "--suite", "core", "--report-dir", folder)
    assert (folder / "odd.json").exists(), finished
    return folder / "odd.json"


def test_a_real_report_is_sound_and_meets_what_it_declares():
    verification = verify(real_report_path(), require=real_report().declared)
    assert (verification.exit_code, verification.problems, verification.notes) == (0, (), ())
    assert verification.suite == verification.envelope.tck.spec_release == load_suite("core").release.label


def test_a_real_report_with_extensions_a_deviation_and_a_missing_flag_is_sound(odd):
    verification = verify(odd, require="@object")
    assert (verification.exit_code, verification.unexamined) == (0, ("@large-integers",))
    assert "@tracking" not in verification.envelope.declaration.declared
    outcomes = [result.outcome for result in verification.report.by_capability()["extensions"]]
    assert outcomes == [Outcome.PASSED, Outcome.DECLINED, Outcome.KNOWN_DEVIATION]
    assert tally(verification.report.results)[Outcome.NOT_TESTED] == 1


def test_what_we_write_fits_our_schemas(odd):
    report = Forgery.of(odd)
    validator("envelope").validate(report.envelope)
    validator("envelope-any").validate(report.envelope)
    bodies = {(a["mediaType"].split(".")[2], a["body"]) for a in report.all("attachment")}
    assert {kind for kind, _ in bodies} == {"run", "scenario", "observation"}
    for kind, body in bodies:
        validator(f"attachment-{kind}").validate(json.loads(body))


def test_an_extension_is_no_evidence_for_a_capability(odd, tmp_path):
    report = Forgery.of(odd)
    report.declared.append("@tracking")
    verification = verify(report.save(tmp_path), require=["@tracking"])
    assert codes(verification) == {"required-not-run"}
    assert "@tracking" in verification.unexamined


def test_an_extension_may_skip_itself_but_not_run_under_a_declined_capability(odd, tmp_path):
    report = Forgery.of(odd)
    report.case("extensions/mine/under").skip("not today")
    assert verify(report.save(tmp_path)).exit_code == 0
    for result in report.case("extensions/mine/declined").results:
        result["status"] = "PASSED"
    assert codes(verify(report.save(tmp_path))) == {"undeclared-ran"}


def test_a_report_with_failures_is_sound_until_they_are_required(tmp_path):
    path = real_report().fail("@large-integers").save(tmp_path)
    assert [verify(path, require=tags).exit_code for tags in ([], ["mandatory"], ["object"])] == [0, 0, 0]
    verification = verify(path, require=["@large-integers"])
    assert (verification.exit_code, verification.soundness, codes(verification)) == (1, 0, {"required-failed"})


def test_requiring_any_capability_requires_the_mandatory_scenarios(tmp_path):
    assert codes(verify(real_report().fail("core/metadata").save(tmp_path), require=["@object"])) == {"required-failed"}


@pytest.mark.parametrize(("tag", "why"), [("@variants", "not declared"), ("@tracking", "suite has none")])
def test_a_required_capability_must_have_run(tag, why, tmp_path):
    [problem] = verify(real_report().withhold("@variants").save(tmp_path), require=[tag]).problems
    assert (problem.code, why in problem.message) == ("required-not-run", True)


def test_a_capability_whose_scenarios_all_needed_another_is_declared_but_not_examined(tmp_path):
    path = real_report().withhold("@events").save(tmp_path)
    verification = verify(path)
    assert (verification.exit_code, verification.unexamined) == (0, ("@configuration-change", "@stale"))
    assert codes(verify(path, require=["@stale"])) == {"required-not-run"}


@pytest.mark.parametrize(("tag", "words"), [("@objekt", "Did you mean @object"), ("@caching", "reserved")])
def test_requiring_what_is_no_capability_is_refused(tag, words):
    with pytest.raises(SetupError, match=words):
        verify(real_report_path(), require=[tag])


def test_a_known_deviation_does_not_meet_a_requirement(tmp_path):
    report = real_report().fail("@large-integers")
    edit_run_facts(report, deviations=[{"ids": [report.case("@large-integers").id], "intermittent": True}])
    assert tally(verify(report.save(tmp_path)).report.results)[Outcome.FAILED] == 1, "the envelope has no deviation"
    report.envelope["knownDeviations"] = [{"summary": "It rounds"}]
    verification = verify(report.save(tmp_path), require=["@large-integers"])
    assert tally(verification.report.results)[Outcome.KNOWN_DEVIATION] == 1
    assert codes(verification) == {"required-failed"}


def test_a_scenario_that_was_not_tested_does_not_meet_a_requirement(tmp_path):
    report = real_report()
    stop_at_gate(report, case := report.case("@object"))
    claim_missing_flag(report, case, "object-flag")
    verification = verify(report.save(tmp_path), require=["@object"])
    assert (verification.exit_code, codes(verification)) == (3, {"required-not-tested"})


def test_a_limit_that_only_the_report_knows_is_noted_and_meets_no_requirement(tmp_path):
    report = real_report().withhold("@variants")
    edit_run_facts(report, inexpressible={"@variants": "Python cannot"})
    verification = verify(report.save(tmp_path), require=["@variants"])
    assert codes(verification) == {"required-not-run"}
    assert verification.notes == ("Inexpressible by the report's own word only: @variants.",)


@pytest.mark.parametrize(
    ("sdk", "if_declared", "if_not", "is_in_doubt"),
    [
        ("1.22.0", set(), Outcome.DECLINED, False),
        ("1.22.0-SNAPSHOT", set(), Outcome.DECLINED, False),
        ("1.100.0", set(), Outcome.DECLINED, False),
        ("2.0.0", set(), Outcome.DECLINED, False),
        ("1.21.9", {"inexpressible-declared"}, Outcome.INEXPRESSIBLE, False),
        ("1.3.0", {"inexpressible-declared"}, Outcome.INEXPRESSIBLE, False),
        ("unknown", set(), Outcome.INEXPRESSIBLE, True),
    ],
)
def test_java_can_ask_for_a_large_integer_since_its_sdk_1_22(sdk, if_declared, if_not, is_in_doubt, tmp_path):
    def verified(report, **options):
        report.envelope["provider"]["language"], report.envelope["sdk"]["version"] = "java", sdk
        verification = verify(report.save(tmp_path), **options)
        assert ["whether it can express @large-integers" in note for note in verification.notes] == [True] * is_in_doubt
        return verification

    assert codes(verified(real_report())) == if_declared
    withheld = verified(real_report().withhold("@large-integers"), require=["@large-integers"])
    assert (withheld.soundness, codes(withheld)) == (0, {"required-not-run"})
    assert [result.outcome for result in withheld.report.by_capability()["@large-integers"]] == [if_not]
    (skipping := real_report()).case("@large-integers").skip("it has 32 bits")
    assert codes(verified(skipping)) == (if_declared or {"skip-unexplained"})


def test_a_suite_folder_does_not_make_a_claim_to_the_official_release_true(tmp_path):
    report = coarse_report()
    report.envelope["tck"]["specRevision"] = "10b1a61"
    assert codes(verify(report.save(tmp_path), suites=foreign_suite())) == {"revision-mismatch"}


def test_sources_from_a_windows_checkout_are_the_same_release(tmp_path):
    report = real_report()
    for source in report.all("source"):
        source["data"] = "\ufeff" + source["data"].replace("\n", "\r\n")
    assert verify(report.save(tmp_path)).exit_code == 0


def test_the_installed_suite_is_known_even_while_it_is_a_draft(monkeypatch):
    monkeypatch.setattr("tck.verification.verifying.releases", tuple)
    assert verify(real_report_path()).exit_code == 0


def test_a_stream_without_sources_cannot_be_told(tmp_path):
    report = real_report()
    report.remove(*report.all("source"))
    verification = verify(report.save(tmp_path), require=["mandatory"])
    assert (verification.exit_code, verification.requirements, codes(verification)) == (3, 3, {"sources-unchecked"})
