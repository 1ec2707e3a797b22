"""`tck verify --policy`, on edited copies of a real report and on published providers."""

import json
import time
import tomllib
from datetime import date

import pytest

from tck.core.errors import SetupError
from tck.suite.loading import load_suite
from tck.verification.acceptance import judge_policy
from tck.verification.policy import read_policy
from tck.verification.verifying import verify

from support import EXAMPLES, require_node, write
from support.adoptions import adoption, run_one
from support.commands import invoke
from support.reports import coarse_report, foreign_suite, real_report, real_report_path
from support.schemas import conforming
from support.verifying import claim_missing_flag, edit_attachment, edit_run_facts, stop_at_gate

MUST = "core/metadata/the-provider-has-a-name"
QUALITY = "core/numbers/a-whole-number-converts/integral-float-flag,Integer"
ALL = '[[rule]]\nslice = "all"\n'
CORE = 'suites = ["core"]\n'
V2 = "version = 2\n"
WAIVER = f'[[waiver]]\nscenarios = ["{MUST}"]\nreason = "We never read it."\n'


def failing(which, harm, report=None):
    report = (report or real_report()).fail(which, "expected: true\nobserved: false")
    for case in report.cases(which):
        facts = next(a for a in case.all("attachment") if "scenario" in a["mediaType"])
        edit_attachment(facts, harm=harm, symptoms=[f"it does {harm}"])
    return report


def of_package(purl, report=None):
    report = report or real_report()
    tested = json.loads(next(a for a in report.all("attachment") if ".run." in a["mediaType"])["body"])["tested"]
    edit_run_facts(report, tested={name: text for name, text in (tested | {"purl": purl}).items() if text})
    return report


@pytest.fixture
def judged(tmp_path):
    def judge(policy, report, **options):
        own = [verify(report.save(tmp_path), **options).suite] if options else []
        listed = "" if "suites =" in policy else f"suites = {json.dumps(['core', 'full', 'official', *own])}\n"
        return verify(report.save(tmp_path), policy=write(tmp_path / "policy.toml", listed + policy), **options)

    return judge


@pytest.mark.parametrize(
    ("rule", "which", "harm", "status"),
    [
        ("", MUST, "signal", 1),
        ('max_harm = "signal"', MUST, "signal", 0),
        ('max_harm = "signal"', MUST, "resource", 1),
        ('max_harm = "fallback"', MUST, "resource", 0),
        ('max_harm = "crash"', QUALITY, "wrong-value", 1),
        ('max_harm = "crash"\ntolerated_levels = ["quality"]', QUALITY, "crash", 0),
        ('max_harm = "crash"\ntolerated_levels = ["quality"]', MUST, "signal", 1),
        # Neither its steps nor its answers show a harm, so the reader cannot work one out.
        ('max_harm = "wrong-value"', "core/lifecycle/a-second-shutdown-is-harmless", "unknown", 3),
        ('max_harm = "wrong-value"\ntolerated_levels = ["quality"]', MUST, "unknown", 1),
        ("", MUST, "unknown", 1),
    ],
)
def test_a_rule_tolerates_only_a_known_harm_up_to_its_limit_at_its_levels(judged, rule, which, harm, status):
    verification = judged(ALL + rule, failing(which, harm))
    assert (verification.exit_code, verification.policy, verification.soundness) == (status, status, 0)


def test_another_tools_failure_has_no_harm_and_so_cannot_be_tolerated(judged):
    policy, suites = '[[rule]]\nslice = "mandatory"\nmax_harm = "wrong-value"', [foreign_suite()]
    assert judged(policy, coarse_report(), suites=suites).exit_code == 0
    assert judged(policy, coarse_report(failing="missing-flag"), suites=suites).exit_code == 3


def test_a_providers_own_deviation_covers_nothing(judged):
    edit_run_facts(report := failing(MUST, "crash"), deviations=[{"ids": [MUST]}])
    report.envelope["knownDeviations"] = [{"summary": "It has no name"}]
    assert judged(ALL + 'max_harm = "signal"', report).exit_code == 1


@pytest.mark.parametrize(
    ("slice", "why"),
    [
        ("@variants", "it does not declare @variants"),
        ("all", "it does not declare @variants"),
        ("spec:2.2.4", "it does not declare @variants"),
        ("not @object", "it does not declare @variants"),
        ("@object or @recovery", "its suite has no scenario for @recovery"),
        ("feature:isolation", "its suite has no such scenario"),
    ],
)
def test_what_was_declined_or_never_asked_meets_no_rule_and_no_waiver_helps(judged, slice, why):
    policy = f'[[rule]]\nslice = "{slice}"\nmax_harm = "wrong-value"\n{WAIVER.replace(MUST, "*")}until = 2999-01-01'
    verification = judged(policy, real_report().withhold("@variants"))
    assert (verification.exit_code, [s.reason for s in verification.acceptance.shortfalls]) == (1, [why])


@pytest.mark.parametrize(
    ("tags", "status"), [(["@object"], 0), (["@variants"], 0), (["@object", "@fully-typed-values"], 1)]
)
def test_a_scenario_that_needs_another_capability_counts_once_that_is_named_too(judged, tmp_path, tags, status):
    report = real_report()
    both = next(case.id for case in report.cases("@object") if "@fully-typed-values" in case.scenario.tags)
    assert judged(f'[[rule]]\nslice = "{" or ".join(tags)}"', failing(both, "crash", report)).exit_code == status
    assert verify(report.save(tmp_path), require=tags).exit_code == status


def test_events_are_shown_by_any_one_capability_that_goes_with_them(judged):
    policy = '[[rule]]\nslice = "@events"'
    assert judged(policy, real_report().withhold("@stale")).exit_code == 0
    assert judged(policy, failing("@stale", "signal")).exit_code == 0
    assert judged(policy, failing("@stale", "signal").withhold("@configuration-change")).exit_code == 1


def test_an_untested_scenario_or_a_report_that_is_not_sound_meets_nothing(judged, tmp_path):
    stop_at_gate(report := real_report(), case := report.case("@object"))
    claim_missing_flag(report, case, "object-flag")
    assert judged(ALL + 'max_harm = "wrong-value"', report).exit_code == 3
    policy = write(tmp_path / "policy.toml", CORE + ALL)
    assert verify(real_report().save(tmp_path, digest=False), policy=policy).policy == 3
    forged = verify(real_report().save(tmp_path, "renamed", identity=False), policy=policy)
    assert (forged.exit_code, forged.policy) == (1, 3)


@pytest.mark.parametrize(
    ("members", "today", "status"),
    [
        ("", date(2030, 1, 31), 0),
        ("", date(2030, 2, 1), 1),
        ('max_harm = "crash"', date.min, 0),
        ('max_harm = "fallback"', date.min, 1),
        ('package = "pkg:pypi/Acme_Flags"', date.min, 0),
        ('package = "pkg:pypi/acme-flags@2.0"', date.min, 1),
        ('package = "pkg:pypi/other"', date.min, 1),
        ('configuration = "ref*"', date.min, 0),
        ('configuration = "other"', date.min, 1),
    ],
)
def test_a_waiver_holds_to_its_last_day_for_what_it_names(tmp_path, members, today, status):
    report = verify(of_package("pkg:pypi/acme-flags@1.0", failing(MUST, "crash")).save(tmp_path)).report
    policy = read_policy(write(tmp_path / "policy.toml", f"{ALL}{WAIVER}until = 2030-01-31\n{members}"), today)
    assert judge_policy(policy, report, None).exit_code == status


@pytest.mark.parametrize(
    ("members", "harm", "status"), [("", "wrong-value", 0), ("", "crash", 1), ('max_harm = "crash"', "crash", 0)]
)
def test_in_version_2_a_waiver_excuses_a_crash_only_if_it_says_so(judged, members, harm, status):
    assert judged(f"version = 2\n{ALL}{WAIVER}until = 2999-01-31\n{members}", failing(MUST, harm)).exit_code == status


@pytest.mark.parametrize(
    ("purl", "url", "versions", "status"),
    [
        ("pkg:pypi/a-b@0.10.0", "pkg:pypi/A.B", ">=0.9, <1", 0),
        ("pkg:pypi/a-b@0.8", "pkg:pypi/a-b", ">=0.9", 1),
        ("pkg:pypi/a-b@1.0rc1", "pkg:pypi/a-b", ">=0.9", 1),
        ("pkg:pypi/a-b@1.0", "pkg:npm/a-b", None, 1),
        ("pkg:npm/%40acme/flags@1.2.3", "pkg:npm/@acme/flags", None, 0),
        ("pkg:npm/%40evil/flags@1.2.3", "pkg:npm/@acme/flags", None, 1),
        ("pkg:npm/flags@1.2.3-1", "pkg:npm/flags", ">=1.2.3", 3),
        ("pkg:golang/example.com/acme@v0.8.1", "pkg:golang/example.com/acme", ">=0.8", 0),
        ("pkg:maven/dev.acme/flags@1.0-SNAPSHOT", "pkg:maven/dev.acme/flags@1.0-SNAPSHOT", None, 0),
        ("pkg:maven/dev.acme/flags@1.0", "pkg:maven/dev.acme/flags@1.1", None, 1),
        ("pkg:maven/dev.acme/flags", "pkg:maven/dev.acme/flags", ">=1", 3),
        (None, "pkg:pypi/a-b", None, 3),
    ],
)
def test_a_policy_accepts_only_its_packages_and_versions(judged, purl, url, versions, status):
    policy = f'{ALL}[[package]]\nurl = "{url}"\n' + (f'versions = "{versions}"' if versions else "")
    assert judged(policy, of_package(purl)).exit_code == status


def test_a_smaller_suite_meets_only_a_policy_that_lists_it(tmp_path):
    policy = write(tmp_path / "policy.toml", '[[rule]]\nslice = "mandatory"')
    [shortfall] = verify(real_report_path(), policy=policy).acceptance.shortfalls
    assert (shortfall.name, shortfall.status.exit_code, "accepts only full" in shortfall.reason) == ("suite", 1, True)
    assert verify(real_report_path("tck.reference:in_process", "full"), policy=policy).exit_code == 0


@pytest.mark.parametrize(
    ("slice", "statuses"),
    [
        ("level:must", [1, 0, 1]),
        ("level:must and declared", [1, 0, 0]),
        ("level:quality and declared", [0, 1, 0]),
        ("situation:everyday and level: must and not @object", [1, 0, 0]),
        ("situation:edge-case and (level:quality or level:should) and declared", [0, 1, 0]),
        ("level:quality and @numeric-coercion", [0, 1, 0]),
        ("situation:edge-case and not @object or @variants", [0, 1, 0]),
    ],
)
def test_levels_and_situations_combine_with_tags(judged, slice, statuses):
    reports = failing(MUST, "signal"), failing(QUALITY, "signal"), real_report().withhold("@object")
    assert [judged(f'[[rule]]\nslice = "{slice}"', report).exit_code for report in reports] == statuses


def test_a_rule_demands_all_of_its_slices_or_any_one(judged):
    def reports():
        yield real_report()
        yield real_report().withhold("@variants")
        yield failing("@object", "crash")
        yield failing("@object", "crash").withhold("@variants")

    def statuses(policy):
        return [judged(policy, report).exit_code for report in reports()]

    both = '["@object", "@variants"]'
    assert statuses(f"{V2}[[rule]]\nany_of = {both}") == [0, 0, 0, 1]
    assert statuses(f"{V2}[[rule]]\nall_of = {both}") == [0, 1, 1, 1]
    assert statuses('[[rule]]\nslice = "@object or @variants"') == [0, 1, 1, 1]


def test_a_policy_names_languages_and_a_greatest_age(judged):
    def ran(days_ago):
        [started] = (report := real_report()).all("testRunStarted")
        started["timestamp"]["seconds"] = 0 if days_ago is None else int(time.time()) - days_ago * 86400
        return report

    assert [judged(f'languages = ["go", "{it}"]\n{ALL}', real_report()).exit_code for it in ("python", "java")] == [
        0,
        1,
    ]
    assert [judged(f"max_age_days = 30\n{ALL}", ran(days)).exit_code for days in (29, 32, -5, None)] == [0, 1, 3, 3]


def test_a_required_package_without_a_report_fails_the_policy(tmp_path):
    of_package("pkg:pypi/a@1.0").save(tmp_path / "in", "a")
    packages = "".join(
        f'[[package]]\nurl = "pkg:pypi/{name}"\nrequired = {json.dumps(name != "c")}\n' for name in "abc"
    )
    command = ("verify", "in", "--policy", write(tmp_path / "policy.toml", CORE + ALL + packages))
    finished = invoke(*command, cwd=tmp_path)
    assert (finished.code, "✗ pkg:pypi/b: the policy requires a report" in finished.out) == (1, True)
    output = conforming(invoke(*command, "--format", "json", cwd=tmp_path).json, "verify")
    assert (output["exit"], output["packagesWithoutAReport"]) == (1, ["pkg:pypi/b"])
    of_package("pkg:pypi/b@2.0").save(tmp_path / "in", "b")
    assert invoke(*command, cwd=tmp_path).code == 0


def test_a_policy_accepts_only_its_suites(judged):
    revision = real_report().envelope["tck"]["specRevision"]
    names = ("core", revision, "full", "official")
    assert [judged(f'suites = ["{name}"]\n{ALL}', real_report()).exit_code for name in names] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "has no rule"),
        (ALL.replace("rule", "rules"), "unknown key rules. Did you mean rule"),
        ('[rule]\nslice = "all"', "double brackets"),
        (ALL + 'max-harm = "signal"', "rule #1: unknown key max-harm. Did you mean max_harm"),
        (ALL + 'max_harm = "wrong_value"', "Did you mean wrong-value"),
        (ALL + 'max_harm = "unknown"', "there is no harm"),
        (ALL + 'tolerated_levels = ["should"]', "needs a max_harm"),
        (ALL + 'max_harm = "signal"\ntolerated_levels = ["MUST"]', "there is no level"),
        (ALL.replace("all", "@objekt"), "rule #1: @objekt is not a known tag"),
        (ALL.replace("all", "feature:numbrs"), "no scenario of a known suite. Did you mean feature:numbers?"),
        (ALL.replace("all", "feature:extensions"), "selects no scenario"),
        (ALL.replace("all", "spec:2.27"), "Did you mean spec:2.2.7?"),
        (ALL.replace("all", "@object and not @object"), "selects no scenario"),
        (ALL.replace("all", "@object or (@stale and not @events)"), "selects no scenario for @stale"),
        ('suites = ["core"]\n' + ALL.replace("all", "@recovery"), "of the suites that the policy accepts"),
        ('suites = ["official"]\n' + ALL.replace("all", "spec:2.2"), "of the suites that the policy accepts"),
        (ALL + WAIVER.replace("a-name", "a-nmae") + "until = 2030-01-02", f"Did you mean {MUST}?"),
        (ALL + WAIVER.replace(MUST, "gherkin/erors/*") + "until = 2030-01-02", "waiver #1"),
        (ALL + 'suites = ["full"]', "suites stands inside a rule"),
        ('suites = ["ful"]\n' + ALL, "no known suite. Did you mean full"),
        ("suites = []\n" + ALL, "suites"),
        ("version = 3\n" + ALL, "has version 3, and this provider-tck reads versions 1 to 2"),
        (V2 + ALL.replace("all", "@object or @stale"), 'all_of = ["@object", "@stale"] or any_of ='),
        (V2 + ALL.replace("all", "level:must and not (not @object and not @stale)"), "could demand each side"),
        ('[[rule]]\nany_of = ["@object"]', "need version 2"),
        (V2 + ALL + 'any_of = ["@object"]', "only one of slice, all_of and any_of"),
        (V2 + ALL + '[[rule]]\nall_of = ["@object", "feature:numbrs"]', "rule #2"),
        (ALL.replace("all", "level:MUSt and situation:everday"), "is not a situation. Did you mean everyday?"),
        (ALL.replace("all", "level:unknown"), "The levels are must, should, quality"),
        (ALL.replace("all", "must"), "is not a slice"),
        ('languages = ["pyhton"]\n' + ALL, "Did you mean python"),
        (ALL + "max_age_days = 3", "max_age_days stands inside a rule"),
        ("max_age_days = -1\n" + ALL, "max_age_days"),
        (ALL + WAIVER, "until is missing"),
        (ALL + WAIVER + 'until = "01/02/2030"', "write a date such as"),
        (ALL + WAIVER + "until = 2030-01-02T00:00:00", "write a date such as"),
        (ALL + WAIVER.replace("We never read it.", " ") + "until = 2030-01-02", "reason: it is blank"),
        (ALL + '[[package]]\nurl = "acme"', "is not the URL of a package"),
        (ALL + '[[package]]\nurl = "pkg:npm/a"\nversions = "^1.2"', "is not a range of versions"),
        (ALL + '[[package]]\nurl = "pkg:npm/a"\nversions = ","', "is not a range of versions"),
        (ALL + '[[package]]\nurl = "pkg:npm/a@1"\nversions = ">1"', "cannot have versions too"),
    ],
)
def test_a_mistake_in_a_policy_is_refused_by_name(tmp_path, text, said):
    with pytest.raises(SetupError) as refusal:
        verify(real_report_path(), policy=write(tmp_path / "policy.toml", text))
    assert said in str(refusal.value)


def test_a_policy_may_name_what_only_the_official_suite_has(judged):
    waiver = WAIVER.replace(MUST, "gherkin/errors/anything") + "until = 2030-01-02"
    verification = judged(ALL.replace("all", "feature:gherkin/reason") + waiver, real_report())
    assert [shortfall.reason for shortfall in verification.acceptance.shortfalls] == ["its suite has no such scenario"]


def report_with_general_errors(folder, condition):
    code = f"""
    from openfeature.exception import GeneralError
    class Provider(ReferenceProvider):
        def resolve(self, *asked):
            if {condition}:
                raise GeneralError("unauthorised")
            return super().resolve(*asked)
    """
    target = adoption(folder, code, capabilities='{"@object", "@targeting"}')
    return run_one(target, suite="core", report_dir=folder / "reports").envelope_path


def test_tolerated_or_waived_errors_are_no_answers(tmp_path):
    report = report_with_general_errors(tmp_path, "True")
    rule = CORE + '[[rule]]\nslice = "mandatory"\n'
    for policy in (rule + 'max_harm = "fallback"', rule + WAIVER.replace(MUST, "core/*") + "until = 2999-01-01"):
        verification = verify(report, policy=write(tmp_path / "policy.toml", policy))
        [shortfall], [coverage] = verification.acceptance.shortfalls, verification.acceptance.rules
        assert (verification.exit_code, shortfall.name) == (3, "unanswered")
        assert coverage.answered == coverage.covered - len(shortfall.scenarios) < coverage.covered / 2
    assert verify(report, require=["@object"]).exit_code == 1


def test_each_capability_that_a_rule_names_needs_answers(tmp_path):
    report = report_with_general_errors(tmp_path, '"targeting-key-flag" in asked')

    def verified(slice):
        write(tmp_path / "policy.toml", f'{CORE}[[rule]]\nslice = "{slice}"\nmax_harm = "fallback"')
        return invoke("verify", report, "--policy", "policy.toml", "--format", "json", cwd=tmp_path)

    [both] = conforming(verified("@object or @targeting").json, "verify")["reports"]
    assert both["exit"] == 3 and "@targeting scenarios had answers" in both["policy"]["reason"]
    [alone] = verified("@object").json["reports"]
    [rule] = alone["policy"]["rules"]
    assert (alone["exit"], rule["answered"]) == (0, rule["covered"])
    both_tags = {s.id for s in load_suite("core").scenarios if {"@object", "@fully-typed-values"} <= set(s.tags)}
    assert set(rule["leftOut"]) == both_tags


def test_each_report_gets_one_line_with_its_verdict_and_worst_cause(tmp_path):
    real_report().save(tmp_path / "in", "good")
    failing(QUALITY, "signal").save(tmp_path / "in", "passable")
    failing(QUALITY, "wrong-value", failing(MUST, "crash")).save(tmp_path / "in", "poor")
    real_report().save(tmp_path / "in", "unchecked", digest=False)
    real_report().save(tmp_path / "in", "unread").with_suffix(".ndjson").unlink()
    write(tmp_path / "policy.toml", f'{CORE}{ALL}max_harm = "signal"\n{WAIVER}until = 2001-01-01')
    finished = invoke("verify", "in", "--policy", "policy.toml", cwd=tmp_path)
    *_, good, passable, poor, unchecked, unread, last = finished.out.splitlines()
    assert good == "✓ good: met. Nothing failed."
    assert passable == "✓ passable: met. Its worst cause is tolerated: it does signal (signal, quality)."
    assert poor == "✗ poor: not met. all: it does wrong-value (wrong-value, quality, 1 scenario). And 1 more."
    assert unchecked.startswith("? unchecked: inconclusive. no-digest")
    assert unread.startswith("✗ in/unread.json: unusable.")
    assert (last, finished.code) == ("The policy is met by 2 of 5: good, passable.", 2)
    assert (
        "#1 ended on 2001-01-01. It excused 1 failure of poor (a hang or a crash in 1): We never read it."
        in finished.out
    )

    output = conforming(
        invoke("verify", "in", "--policy", "policy.toml", "--format", "json", cwd=tmp_path).json, "verify"
    )
    policies = [report["policy"] for report in output["reports"][:4]]
    assert [policy["verdict"] for policy in policies] == ["met", "met", "not met", "cannot tell"]
    assert [shortfall["scenarios"] for shortfall in policies[2]["shortfalls"]] == [[QUALITY], [MUST]]
    alone = invoke("verify", "in/poor.json", "--policy", "policy.toml", cwd=tmp_path).out
    assert f"it does crash (crash, must, 1 scenario: {MUST})" in alone


def test_the_example_separates_published_providers():
    path = EXAMPLES / "policy.toml"
    conforming(json.loads(json.dumps(tomllib.loads(path.read_text()), default=str)), "policy")
    require_node(EXAMPLES / "javascript")
    worst = {}
    for name in ("env_var", "in_memory", "js_in_memory"):
        verification = verify(real_report_path(str(EXAMPLES / f"{name}.py"), "full"))
        release = load_suite("full").release
        shortfalls = judge_policy(read_policy(path, date(2027, 1, 1)), verification.report, release).shortfalls
        worst[name] = shortfalls[0].reason if shortfalls else None
    assert worst == {
        "env_var": "false is served as true",
        "in_memory": "it does not declare @live-updates",
        "js_in_memory": None,
    }
