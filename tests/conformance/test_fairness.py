"""Nobody is blamed for a right of theirs or a fault of the backend's, and a deviation excuses what it describes."""

import pytest

from tck import KnownDeviation, SetupError
from tck.reference import freedoms
from tck.reference.defects import defects_in

from support import tck, write
from support.adoptions import adoption, failures, outcomes, run_one, suite_folder
from support.commands import invoke
from support.stock_testbed import StockTestbed

QUICK = "Timeouts(event=0.05, quiet=0.05, call=2)"
FREEDOMS = "from tck.reference import freedoms\n"
STRING = "core/evaluation/*/string-flag,*"
MISBEHAVING = """
class Provider(ReferenceProvider):
    def resolve(self, type, key, default, context):
        details = super().resolve(type, key, default, context)
        if (key, type, context and context.targeting_key) != ("string-flag", "string", None):
            return details
        if os.environ["HOW"] == "fallback":
            raise RuntimeError("no")
        return replace(details, **{"signal": {"error_message": "OK"}, "wrong-value": {"value": "x"}}[os.environ["HOW"]])
"""


@pytest.mark.parametrize("options", [(), ("--discover",), ("--suite", "core")])
@pytest.mark.parametrize("provider", ["NeedsATargetingKey", "NeedsAKeyForRules"])
def test_a_provider_that_needs_a_targeting_key_gets_one_message(tmp_path, provider, options):
    done = tck("run", adoption(tmp_path, f"{FREEDOMS}Provider = freedoms.{provider}"), *options)
    assert (done.code, done.err.count("context=EvaluationContext"), "failed" in done.out) == (2, 1, False)


def test_with_a_key_or_a_released_deviation_it_runs(tmp_path):
    code = f"{FREEDOMS}Provider = freedoms.NeedsAKeyForRules"
    assert run_one(adoption(tmp_path, code, context='EvaluationContext("k")'), suite="core").exit_code == 0
    known = '[KnownDeviation("It needs a key", scenarios=["*/no-context-is-a-miss"])]'
    assert (
        run_one(adoption(tmp_path, code, known_deviations=known), suite="core", expect_deviations=True).exit_code == 0
    )


def test_a_provider_that_never_starts_passes_nothing_about_a_dead_backend(tmp_path):
    code = "class Provider(ReferenceProvider):\n    def initialize(self): pass"
    run = run_one(adoption(tmp_path, code), partial=True, tags="@unavailable and not @client-side")
    assert set(outcomes(run).values()) == {"failed"}
    assert all("its initialisation raised TypeError" in message for message in failures(run).values())


def test_the_must_and_should_scenarios_are_held_to_many_freedoms_and_an_unfair_one_is_named(tmp_path):
    assert len(defects_in(freedoms)) >= 25
    scenario = """
    @variants
    Feature: f
      Scenario: {name}
        Spec: {spec}
        Given a stable provider
        And the flag "float-flag"
        When the flag was evaluated {how}
        Then the variant should be "half"
    """
    write(tmp_path / "more/unfair.feature", scenario.format(name="must", spec="2.2.3", how="directly"))
    write(tmp_path / "more/strict.feature", scenario.format(name="should", spec="2.2.4", how="with details"))
    defect = "from tck.reference.defects.details import VariantIsTheValue\nclass Wrong(VariantIsTheValue): pass"
    published = adoption(tmp_path, f"{FREEDOMS}Provider = freedoms.VariantByPosition")
    own = ("--defects", write(tmp_path / "defects.py", defect), "--own-defects-only")
    done = tck(
        "suite", "mutate", tmp_path / "more", "--suite", "core", *own, "--published", published, "--format", "json"
    )
    assert done.code == 1
    # Giving no variant at all is no freedom under 2.2.4, but naming it differently is.
    assert [(one["id"], one["provider"]) for one in done.json["unfair"]] == [
        ("extensions/unfair/must", "no-variant"),
        ("extensions/strict/should", "variant-by-position"),
    ]
    assert {(one["adoption"], one["id"], one["harm"]) for one in done.json["turnsRed"]} == {
        ("mine", "extensions/unfair/must", "signal"),
        ("mine", "extensions/strict/should", "signal"),
    }


@pytest.mark.parametrize(
    ("harm", "how", "status"),
    [
        ("signal", "signal", 0),
        ("signal", "fallback", 1),
        ("fallback", "signal", 0),
        ("crash", "wrong-value", 1),
        (None, "wrong-value", 0),
    ],
)
def test_a_deviation_covers_no_more_than_its_harm(tmp_path, harm, how, status):
    known = f'[KnownDeviation("Text", scenarios=["{STRING}"], harm={harm!r})]'
    target = adoption(tmp_path, MISBEHAVING, known_deviations=known)
    done = tck(
        "run", target, "--expect-deviations", "--partial", "--only", "core/evaluation/a-flag-*", env={"HOW": how}
    )
    assert (done.code, f": {how}, must" in done.out, "1 failed" in done.out) == (status, True, True)
    assert (f"excuses no more than {harm}" in done.out) == bool(status)


def test_a_mistyped_harm_is_refused():
    with pytest.raises(SetupError, match="Did you mean wrong-value"):
        KnownDeviation("Text", harm="wrong_value")


@pytest.mark.parametrize(
    ("before", "after", "has_harms", "verdict"),
    [
        ("signal", "wrong-value", True, "BLOCK"),
        ("signal", "fallback", True, "BLOCK"),
        ("wrong-value", "signal", True, "PASS"),
        ("signal", "signal", False, "PASS"),
        ("fallback", "wrong-value", False, "BLOCK"),
        ("signal", "wrong-value", False, "INCONCLUSIVE"),
    ],
)
def test_the_gate_counts_a_failure_that_got_worse(tmp_path, before, after, has_harms, verdict):
    known = f'[KnownDeviation("Text", scenarios=["{STRING}"])]'
    target = adoption(tmp_path, MISBEHAVING, known_deviations=known, capabilities="set()")
    for side, how in (("before", before), ("after", after)):
        tck("run", target, "--suite", "core", "--report-dir", tmp_path / side, env={"HOW": how})
    invoke("baseline", tmp_path / "before/mine.json", "-o", baseline := tmp_path / "baseline.json")
    if not has_harms:
        baseline.write_text(baseline.read_text().replace(f'"harm": "{before}", ', ""))
    budget = write(tmp_path / "budget.toml", 'calibrated = true\n[[rule]]\nslice = "all"\nmax_regressions = 0')
    done = invoke("gate", tmp_path / "after/mine.json", "--baseline", baseline, "--budget", budget, "--format", "json")
    assert done.json["verdict"] == verdict


def test_a_deviation_puts_a_lasting_limit_of_the_backend_on_record(tmp_path):
    backend = 'InProcess(store.seed, missing_flags={"string-zero-flag": "it stores no empty text"})'
    known = '[KnownDeviation("The store has no empty text", scenarios=["*/string-zero-flag*"])]'
    options = ("--suite", "core", "--report-dir", tmp_path / "out")
    assert tck("run", adoption(tmp_path, backend=backend), *options, "--expect-deviations").code == 3
    target = adoption(tmp_path, backend=backend, known_deviations=known)
    assert tck("run", target, *options).code == 3
    done = tck("run", target, *options, "--expect-deviations")
    assert (done.code, "0 failed, 2 not tested" in done.out) == (0, True), done.out
    assert invoke("verify", tmp_path / "out", "--require", "mandatory").code == 3


def test_a_seed_that_never_removes_a_flag_is_named_by_a_run_and_by_backend_check(tmp_path):
    backend = "InProcess(lambda flags: store.seed(store.flags.with_flags(flags.values())))"
    target = adoption(tmp_path, backend=backend, timeouts=QUICK)
    done = tck("run", target)
    assert (done.code, "seed does not remove a flag" in done.err) == (2, True)
    checked = tck("backend", "check", target)
    assert (checked.code, "It must replace all flags" in checked.out) == (1, True)


def test_a_provider_that_keeps_a_deleted_flag_is_still_blamed(tmp_path):
    code = "from tck.reference.defects.caches import DeletedFlagsStay as Provider"
    run = run_one(adoption(tmp_path, code, timeouts=QUICK), partial=True, only="*/a-deleted-flag-*")
    assert (run.exit_code, [result.harm for result in run.report.results]) == (1, ["wrong-value"])


@pytest.mark.parametrize(
    ("quirks", "is_left_changed", "untested"),
    [
        ((), False, 0),
        (("forgets", "lacks/reset"), False, 2),
        (("forgets", "lacks/reset"), True, 2),
        (("ignores/change",), False, 9),
    ],
)
def test_a_testbed_that_does_not_undo_a_change_costs_not_tested(tmp_path, quirks, is_left_changed, untested):
    testbed = StockTestbed(*quirks)
    testbed.changed = is_left_changed
    code = "from openfeature.contrib.provider.ofrep import OFREPProvider\nfrom tck.backends import Http"
    target = adoption(
        tmp_path,
        code,
        backend=f'Http("{testbed.url}", ports={{"ofrep": {testbed.port}}})',
        provider='lambda endpoint: OFREPProvider(endpoint.url("ofrep"))',
        capabilities='{"@live-updates", "@recovery", "@async"}',
        timeouts="Timeouts(event=1, quiet=0.05)",
    )
    try:
        found = outcomes(run_one(target, partial=True, tags="@live-updates and not @client-side"))
    finally:
        testbed.close()
    ran = [outcome for outcome in found.values() if outcome != "declined"]
    assert sorted(ran) == ["not tested"] * untested + ["passed"] * (9 - untested)


def test_a_provider_that_keeps_to_ofreps_document_is_told_the_setting_and_passes_with_it(tmp_path):
    def run(backend):
        provider = 'lambda endpoint: freedoms.KeepsToOfrepsDocument(endpoint.url("ofrep"))'
        target = adoption(tmp_path, f"{FREEDOMS}from tck.backends import Embedded", backend=backend, provider=provider)
        return run_one(target, partial=True, only=["core/targeting", "*/unknown_fields", "extended/values/*list"])

    refused = run("Embedded()")
    assert (refused.exit_code, "Embedded(listed_reasons=True)" in refused.error.hint) == (2, True)
    assert set(outcomes(run("Embedded(listed_reasons=True)")).values()) == {"passed"}


def test_a_suite_that_cites_nothing_has_no_levels(tmp_path):
    done = tck("run", adoption(tmp_path), "--suite", suite_folder(tmp_path), "--format", "json")
    [run] = done.json["runs"]
    assert ({one["level"] for one in run["scenarios"]}, run["assessment"]["meetsEveryMust"]) == ({"unknown"}, None)
