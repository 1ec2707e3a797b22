"""What `--discover` takes for absent, and what it keeps on record."""

import subprocess
import sys

import pytest

from tck.conformance.discovery_rules import RULES, Shows
from tck.core.capabilities import DECLARABLE
from tck.suite.loading import load_suite

from support import ROOT
from support.adoptions import adoption
from support.commands import invoke

QUICK = "Timeouts(event=0.1, quiet=0.05, call=2)"
IMPORTS = """
from tck.reference.defects import calling, details, lifecycle
"""


def discover(folder, code, *options, **arguments):
    """Writes the file from nothing, and checks that a run is then green."""
    target = adoption(folder, code, **{"timeouts": QUICK, "declaration": '"mine.toml"'} | arguments)
    [found] = invoke("run", target, "--discover", "--write", "--format", "json", *options).json["adoptions"]
    done = invoke("run", target, "--expect-deviations", *options)
    assert done.code == 0, done.out + done.err
    return found | {"leftOut": {one["capability"]: one["reason"] for one in found["leftOut"]}}


def test_every_capability_has_a_rule_and_every_probe_is_one_of_its_scenarios():
    assert RULES.keys() <= DECLARABLE.keys()
    scenarios = load_suite("full").scenarios
    for tag, rule in RULES.items():
        for pattern in rule.probes if isinstance(rule, Shows) else ():
            assert any(one.is_named_by(pattern) and tag in one.tags for one in scenarios), (tag, pattern)


@pytest.mark.parametrize(
    ("defect", "capability", "harm", "evidence"),
    [
        ("lifecycle.NoSecondLife", "@reinitialization", "crash", "the channel is closed"),
        ("details.DisabledIsAnError", "@disabled-flags", "signal", "the flag is disabled"),
    ],
)
def test_a_crash_or_a_wrong_implementation_is_one_deviation_with_its_evidence(
    tmp_path, defect, capability, harm, evidence
):
    found = discover(tmp_path, f"{IMPORTS}Provider = {defect}", "--suite", "core")
    [deviation] = found["deviations"]
    assert (capability in found["capabilities"], deviation["harm"]) == (True, harm)
    assert evidence in deviation["summary"]


def test_what_the_provider_does_not_implement_is_absent_with_what_builds_on_it(tmp_path):
    code = """
    from tck.reference.provider import TypedProvider
    class Provider(TypedProvider):
        get_metadata, find, choose = ReferenceProvider.get_metadata, ReferenceProvider.find, ReferenceProvider.choose
        def __init__(self, store):
            self.flags = store.flags
        def resolve(self, *arguments):
            return replace(ReferenceProvider.resolve(self, *arguments), variant=None)
        def resolve_object_details(self, *arguments, **named):
            raise NotImplementedError
    """
    found = discover(tmp_path, code, backend="InProcess(store.seed)")
    absent = {"@tracking", "@hooks", "@lifecycle", "@events", "@live-updates", "@variants", "@object"}
    assert (absent & {*found["capabilities"]}, found["deviations"]) == (set(), [])
    assert absent <= found["leftOut"].keys()
    assert found["leftOut"]["@nested-values"] == found["leftOut"]["@integers-in-structures"] == "it builds on @object"
    assert {"@targeting", "@isolation", "@clean-shutdown"} <= {*found["capabilities"]}


@pytest.mark.parametrize(
    ("attributes", "is_absent"),
    [
        ("{}", True),
        ('{"targetingKey": MATCHING}', False),
        ('{"targetingKey": "other" if key == MATCHING else MATCHING}', False),
    ],
)
def test_targeting_is_absent_only_if_the_context_is_ignored(tmp_path, attributes, is_absent):
    code = f"""
    MATCHING = "5c3d8535-f81a-4478-a6d3-afaa4d51199e"
    class Provider(ReferenceProvider):
        def attributes(self, context):
            key = context and context.targeting_key
            return {attributes}
    """
    found = discover(tmp_path, code, "--suite", "core")
    assert ("@targeting" in found["leftOut"], not found["deviations"]) == (is_absent, is_absent)


def test_a_slow_event_is_waited_for_as_long_as_in_a_run(tmp_path):
    code = """
    class Provider(ReferenceProvider):
        def emit_provider_stale(self, details):
            threading.Timer(2.2, super().emit_provider_stale, [details]).start()
    """
    found = discover(tmp_path, code, "--suite", "core", timeouts="Timeouts()")
    assert ("@stale" in found["capabilities"], found["deviations"]) == (True, [])


def test_the_other_scenarios_of_an_absent_capability_are_not_run(tmp_path):
    code = f"""
    class Provider(ReferenceProvider):
        def resolve_object_details(self, *arguments, **named):
            raise NotImplementedError
        def resolve_float_details(self, flag_key, *arguments, **named):
            with open({str(tmp_path / "asked")!r}, "a") as file:
                print(flag_key, file=file)
            return super().resolve_float_details(flag_key, *arguments, **named)
    """
    found = discover(tmp_path, code, "--suite", "core")
    asked = (tmp_path / "asked").read_text().split()
    assert ("@object" in found["leftOut"], "float-flag" in asked, "object-flag" in asked) == (True, True, False)


def test_a_failure_that_passes_when_repeated_is_intermittent(tmp_path):
    code = f"""
    class Provider(ReferenceProvider):
        def convert(self, value, type):
            if value == 2147483647 and not os.path.exists(seen := {str(tmp_path / "seen")!r}):
                open(seen, "w").close()
                return 0
            return value
    """
    found = discover(tmp_path, code, "--suite", "core")
    [deviation] = [one for one in found["deviations"] if one["intermittent"]]
    assert (found["exit"], deviation["scenarios"]) == (3, ["core/evaluation/a-flag-resolves-to-its-value"])


def test_what_cannot_be_tested_is_on_record_and_excuses_no_failure(tmp_path):
    backend = (
        'InProcess(store.seed, missing_flags=dict.fromkeys(["huge-integer-flag", "large-integer-flag"], "no room"))'
    )
    found = discover(tmp_path, "", "--suite", "core", backend=backend)
    assert "huge-integer-flag (no room)" in found["leftOut"]["@large-integers"]
    [deviation] = found["deviations"]
    assert (deviation["symptoms"], len(deviation["scenarios"])) == (["not-tested"], 2)

    code = "Provider.convert = lambda _, value, type: 5 if value == 2147483647 else value"
    target = adoption(tmp_path, code, backend="InProcess(store.seed)", declaration='"mine.toml"', timeouts=QUICK)
    done = invoke("run", target, "--expect-deviations", "--partial", "--only", "*/large-integer-flag,Integer,7,2*")
    assert (done.code, "is for not-tested, and this is value-changed" in done.out) == (1, True)


def test_for_an_adoption_without_a_file_the_arguments_and_the_file_keep_its_words(tmp_path):
    known = '[KnownDeviation("Ours", issue="https://example.com/7", scenarios=["*/disabled-*"], harm="signal")]'
    code = f"{IMPORTS}Provider = details.DisabledIsAnError"
    target = adoption(tmp_path, code, capabilities="set()", known_deviations=known, timeouts=QUICK)
    [found] = invoke("run", target, "--discover", "--suite", "core", "--format", "json").json["adoptions"]
    assert [(one["summary"], one["issue"]) for one in found["deviations"]] == [("Ours", "https://example.com/7")]
    shown = invoke("run", target, "--discover", "--suite", "core", "-v").out
    assert 'issue="https://example.com/7",' in shown and 'issue = "https://example.com/7"' in shown

    pasted = adoption(tmp_path, code, timeouts=f"{QUICK},\n{found['source']}\nversion=None")
    assert invoke("run", pasted, "--suite", "core", "--expect-deviations").code == 0


def test_each_of_a_sample_of_the_reference_defects_is_recorded_or_its_capability_is_absent():
    command = [sys.executable, "-m", "benchmarks.discovery", "defects", "--sample", "4", "--seed", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 5), done.stdout + done.stderr
