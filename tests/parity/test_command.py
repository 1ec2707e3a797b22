import hashlib
import json
import shutil

import pytest

from tck.parity.population import Population

from support import EXAMPLES, require, tck, write
from support.browser import chromium, chromium_path
from support.commands import invoke
from support.schemas import conforming

PARITY = EXAMPLES / "parity"
ROLLOUT = '[[rollout]]\nflag = "f"\ntype = "string"\ndefault = "off"\n'
WEIGHTS = "weights = { off = 90, on = 10 }\n"
EARLIER_GOLD = '{"source": "earlier", "population": {}}'
PLAN = f"[population]\nsize = 1000\n{ROLLOUT}"
FROM_FILE = f'[population]\nfile = "users.csv"\n{ROLLOUT}'
ADOPTION = """
import itertools, os, time, zlib
from openfeature.exception import FlagNotFoundError, ProviderNotReadyError
from openfeature.flag_evaluation import FlagResolutionDetails
from openfeature.provider.no_op_provider import NoOpProvider
from openfeature.evaluation_context import EvaluationContext
from tck import Adoption, Timeouts
from tck.backends import InProcess, Unmanaged

turns = itertools.count()

def hashed(context):
    return "off" if zlib.crc32(context.targeting_key.encode()) % 10 else "on"

def throw(error):
    raise error

class Provider(NoOpProvider):
    def initialize(self, context):
        {start}

    def resolve_string_details(self, flag_key, default_value, evaluation_context=None):
        context = evaluation_context
        return FlagResolutionDetails({value})

adoption = Adoption(name="acme", provider=lambda endpoint: Provider(), backend={backend}, {more})
"""


@pytest.fixture
def parity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(plan, *options, value="hashed(context)", start="pass", backend="Unmanaged()", more=""):
        write(tmp_path / "acme.py", ADOPTION.format(value=value, start=start, backend=backend, more=more))
        (tmp_path / "plan.toml").write_bytes(plan.encode() if isinstance(plan, str) else plan)
        return invoke("parity", "acme.py", "--plan", "plan.toml", *options)

    return run


def checks(finished):
    rollout = conforming(finished.json, "parity")["rollouts"][0]
    return {check["figure"]: check for check in rollout["checks"] if not check["sentinel"]}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The example with fewer subjects, and gold from LaunchDarkly's SDK."""
    folder = tmp_path_factory.mktemp("real")
    shutil.copy(PARITY / "flags.json", folder)
    plan = write(folder / "plan.toml", (PARITY / "plan.toml").read_text().replace("10_000", "4_000"))
    saved = tck("parity", PARITY / "with_launchdarkly.py", "--plan", plan, "--save", folder / "gold.json")
    assert saved.code == 0 and "flags.json was not seeded" in saved.out, saved
    return folder


def flagd(folder, gold, *options):
    return invoke("parity", PARITY / "with_flagd.py", "--plan", folder / "plan.toml", "--gold", gold, *options)


def test_gold_holds_what_launchdarklys_published_algorithm_gives(real):
    def bucket(key):
        return int(hashlib.sha1(f"new-checkout.checkout.{key}".encode()).hexdigest()[:15], 16) / 0xFFFFFFFFFFFFFFF

    gold = conforming(json.loads((real / "gold.json").read_text()), "parity-gold")
    on = sum(bucket(context.targeting_key) >= 0.9 for context in Population(4000))
    assert {"value": True, "count": on} in gold["flags"]["new-checkout"]["values"]


def test_flagds_ninety_ten_passes_against_launchdarklys_though_subjects_move(real):
    finished = flagd(real, real / "gold.json", "--format", "json")
    assert (finished.code, finished.json["verdict"]) == (0, "PASS")
    assert checks(finished)["changed"]["measured"] == pytest.approx(2 * 0.9 * 0.1, abs=0.025)


def test_the_examples_gold_csv_passes(real):
    assert flagd(real, PARITY / "gold.csv").code == 0


def test_flagds_eighty_five_fifteen_is_blocked_and_drawn_outside_the_band(real, tmp_path):
    shutil.copy(real / "plan.toml", tmp_path)
    write(tmp_path / "flags.json", (real / "flags.json").read_text().replace("90]", "85]").replace(" 10]", " 15]"))
    assert flagd(tmp_path, real / "gold.json", "-o", tmp_path / "page.html").code == 1
    require(chromium_path(), "Chromium")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator("header .verdict").inner_text().startswith("BLOCK new-checkout (share of false")
        inside = []
        for figure in page.locator("figure").all():
            band, gold, dot = (figure.locator(f"svg .{part}").bounding_box() for part in ("band", "gold", "candidate"))
            assert band["x"] < gold["x"] < band["x"] + band["width"]
            inside.append(band["x"] < dot["x"] + dot["width"] / 2 < band["x"] + band["width"])
        assert inside == [False, False, True, True, True]


def test_generated_keys_are_distinct_and_never_change():
    keys = [context.targeting_key for context in Population(20_000)]
    assert len(set(keys)) == len(keys)
    assert hashlib.sha256("\n".join(keys).encode()).hexdigest()[:16] == "b9bb4269e30e5347"


def test_saving_without_weights_is_untested_and_the_gold_is_the_same_each_time(parity, tmp_path):
    first, _ = parity(PLAN, "--save", "a.json"), parity(PLAN, "--save", "b")
    assert first.code == 3 and "Saved as gold in a.json" in first.out
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b").read_bytes()
    smaller = parity(PLAN.replace("1000", "800"), "--gold", "b", "--format", "json")
    assert smaller.code == 0 and checks(smaller)["changed"]["reason"].startswith("0 of the 800 subjects")


def test_a_population_file_gives_attributes_and_its_keys_stay_out_of_gold(parity, tmp_path):
    rows = [f"ann{n}@example.com;{n % 10}" for n in range(500)]
    write(tmp_path / "users.csv", "\n".join(["Users", "TargetingKey;seats:integer", *rows]))
    by_seats = '"on" if context.attributes["seats"] == 0 else "off"'
    saved = parity(FROM_FILE + WEIGHTS, "--save", "gold.json", value=by_seats)
    assert saved.code == 0 and "ann" not in (tmp_path / "gold.json").read_text() + saved.out
    write(tmp_path / "users.csv", "\n".join(["targetingKey;seats:integer", *rows[1:], rows[0]]))
    reordered = parity(FROM_FILE, "--gold", "gold.json", "--format", "json", value=by_seats)
    assert reordered.code == 0 and "changed" not in checks(reordered)
    assert "only shares were compared" in reordered.json["notes"][0]


def test_gold_by_subject_is_matched_by_key(parity, tmp_path):
    write(tmp_path / "users.csv", "\n".join(["targetingKey", *(f"{n:04}" for n in range(500))]))
    rows = [f"f,{n:04},{'on' if n < 50 else 'off'}" for n in reversed(range(10, 600))]
    write(tmp_path / "gold.csv", "\n".join(["flag,targetingKey,value", *rows]))
    finished = parity(
        FROM_FILE, "--gold", "gold.csv", "--format", "json", value='"on" if int(context.targeting_key) < 45 else "off"'
    )
    assert checks(finished)["changed"]["reason"].startswith("5 of the 490 subjects")


def test_gold_for_none_of_the_flags_is_untested_though_the_weights_hold(parity, tmp_path):
    write(tmp_path / "gold.csv", "flag,value,count\nother,on,1000\n")
    finished = parity(PLAN + WEIGHTS, "--gold", "gold.csv")
    assert finished.code == 3 and 'gold.csv has nothing for the flag "f"' in finished.out


def test_files_as_windows_saves_them_give_the_same_scorecard(parity, tmp_path):
    write(tmp_path / "a.csv", "flag,value,count\nf,off,90000\nf,on,10000\n")
    messy = "Gold, May;;\r\n\r\n Count ;FLAG;Value\r\n90.000;f;off\r\n10 000;f;on\r\n7;other;x\r\n"
    (tmp_path / "b.csv").write_bytes(messy.encode("utf-8-sig"))
    clean = parity(PLAN, "--gold", "a.csv")
    assert clean.code == 0 and parity(PLAN.replace("\n", "\r\n").encode("utf-16"), "--gold", "b.csv").out == clean.out


@pytest.mark.parametrize(
    ("provider", "code", "figure", "reason"),
    [
        ({"value": '"off" if next(turns) % 10 else "on"'}, 1, "unstable", "200 of 1,000 subjects got another answer"),
        ({"value": "throw(FlagNotFoundError())"}, 3, "resolved", "never resolved (1,000 FLAG_NOT_FOUND)"),
        ({"start": 'throw(OSError("no s3cr3t"))', "more": 'secrets=["s3cr3t"]'}, 3, "evaluated", "no [redacted]"),
        ({"value": '"off" if next(turns) < 20 else os._exit(9)'}, 3, "evaluated", "16 of 1,000 subjects were"),
        ({"value": "time.sleep(60)", "more": "timeouts=Timeouts(call=2)"}, 1, "evaluated", "did not return"),
    ],
    ids=["dealt in turn", "missing flag", "no start", "crash", "hang"],
)
def test_a_provider_that_misbehaves_never_passes(parity, tmp_path, provider, code, figure, reason):
    gold = write(tmp_path / "gold.json", EARLIER_GOLD)
    finished = parity(PLAN + WEIGHTS, "--save", gold, "--format", "json", **provider)
    assert finished.code == code and reason in checks(finished)[figure]["reason"]
    assert (gold.read_text() == EARLIER_GOLD) == (figure != "unstable")


@pytest.mark.parametrize(
    ("provider", "cause"),
    [
        ({"value": "context.targeting_key"}, "more than the limit of 250 different values"),
        ({"value": '"key=s3cr3t"', "more": 'secrets=["s3cr3t"]'}, "holds one of the adoption's secrets"),
        (
            {"value": '"for s3cr3t"', "more": 'context=EvaluationContext(None, {"team": "s3cr3t"})'},
            "echoes the base context",
        ),
        ({"more": '); other = Adoption(name="b", provider=print, backend=Unmanaged()'}, "acme.py:adoption"),
    ],
)
def test_what_cannot_be_scored_is_refused(parity, provider, cause):
    finished = parity(PLAN, **provider)
    assert finished.code == 2 and cause in finished.err and "s3cr3t" not in finished.err


@pytest.mark.parametrize(
    ("failing", "error", "backend"),
    [
        ('hashed(context) == "off"', "OSError()", "Unmanaged()"),  # Only this one waits for the retries.
        ('flag_key == "g"', "OSError()", "InProcess()"),
        ('hashed(context) == "off"', "FlagNotFoundError()", "Unmanaged()"),
        ('flag_key == "g"', "FlagNotFoundError()", "Unmanaged()"),
    ],
)
def test_a_run_that_mostly_failed_for_any_flag_does_not_replace_gold(parity, tmp_path, failing, error, backend):
    gold = write(tmp_path / "gold.json", EARLIER_GOLD)
    plan = PLAN + ROLLOUT.replace('"f"', '"g"')
    finished = parity(plan, "--save", gold, value=f"throw({error}) if {failing} else hashed(context)", backend=backend)
    assert finished.code != 0 and gold.read_text() == EARLIER_GOLD
    assert "was not written" in finished.out and "of 1,000 subjects have a value for" in finished.out


def test_a_provider_that_is_still_loading_is_waited_for_and_not_blamed(parity):
    late = "hashed(context) if next(turns) >= 40 else throw(ProviderNotReadyError())"
    assert parity(PLAN + WEIGHTS, value=late).out == parity(PLAN + WEIGHTS).out


@pytest.mark.parametrize("option", ["--save", "-o"])
def test_a_file_that_cannot_be_written_is_refused_before_anyone_is_asked(parity, tmp_path, option):
    finished = parity(PLAN + WEIGHTS, option, "plan.toml/out.json", start='open("started", "w")')
    assert finished.code == 2 and "plan.toml is a file" in finished.err
    assert not (tmp_path / "started").exists()


def test_a_plan_without_flags_leaves_the_backend_as_it_is(parity):
    assert parity(PLAN + WEIGHTS, backend="InProcess(seed=throw)").code == 0


def test_values_stay_text_in_the_page_and_in_markdown(parity):
    markup = '"<img src=x onerror=alert(1)>|{{7*7}}"'
    page = parity(PLAN, "--format", "html", value=markup).out
    assert "<img" not in page and "&lt;img src=x onerror=alert(1)&gt;|{{7*7}}" in page
    assert r"\<img src=x onerror=alert(1)\>\|" in parity(PLAN, "--format", "markdown", value=markup).out


SENTINEL = f"{PLAN}[[rollout.sentinel]]\n"
BAD_PLANS = [
    ("", "population is missing"),
    ("[population]\nsize = 10", "rollout is missing"),
    (PLAN.replace("1000", "0"), "population.size"),
    (PLAN.replace("1000", "true"), "population.size"),
    (PLAN.replace("1000", "10_000_001"), "10000000"),
    (PLAN.replace("size = 1000", 'size = 1\nfile = "u.csv"'), "either size or file"),
    (PLAN.replace("[[rollout]]", "[rollout]"), "two brackets"),
    (PLAN + 'flags = "flags.json"', "flags belongs at the top"),
    ('flags = "none.json"\n' + PLAN, "Cannot read none.json"),
    (PLAN + ROLLOUT, 'the flag "f" has 2 rollouts'),
    (PLAN + "weigths = { on = 1 }", "unknown key weigths. Did you mean weights?"),
    (PLAN + "band = { absolut = 0.1 }", "Did you mean absolute?"),
    (PLAN + "band = { absolute = 5 }", "band.absolute"),
    (PLAN + "band = { ratio = [1.1, 0.9] }", "with 1 between them"),
    (PLAN + "band = { ratio = [0.9, 1.1], absolute = 0.1 }", "but not both"),
    (PLAN + "weights = { on = 0 }", "at least one weight"),
    (PLAN + "weights = { on = -1 }", "weights.on"),
    (PLAN + "weights = { on = nan }", "weights.on"),
    (PLAN + "weights = { 0.5 = 1 }", "needs quotes"),
    (PLAN.replace('"off"', "0"), "0 is not of type string"),
    (PLAN.replace('"string"', '"boolean"').replace('"off"', "false") + WEIGHTS, '"off" is not of type boolean'),
    (PLAN.replace('"string"', '"float"').replace('"off"', "0") + 'weights = { 1 = 1, "1.0" = 1 }', "the same value"),
    (SENTINEL + 'figure = "resolved"', "give a floor or a ceiling"),
    (SENTINEL + 'figure = "resolved"\nfloor = 0.9\nceiling = 0.1', "the floor is above the ceiling"),
    (SENTINEL + 'figure = "changed"\nceiling = 20', "write 0.05 for 5%"),
    (SENTINEL + 'figure = "share"\nfloor = 0.1', "needs a value"),
]
BAD_FILES = [
    ("users.csv", "id\n1\n", "no column targetingKey"),
    ("users.csv", "targetingKey\n", "no subjects"),
    ("users.csv", "targetingKey,plan\n,free\n", "users.csv:2: the targetingKey is empty"),
    ("users.csv", "targetingKey\na\nb\na\n", "users.csv:4: this targetingKey is also on line 2"),
    ("gold", "flag,value\nf,on\n", "either a column count or a column targetingKey"),
    ("gold", "flag,value,count\nf,on,10%\n", 'gold:2: column count: "10%" is not a whole number'),
    ("gold", "flag,value,count\nf,on,-1\n", "not a number of subjects"),
    ("gold", "flag,value,count\nf,on,1\nf,on,2\n", "gold:3"),
    ("gold", "flag,value,count\nf,on,1\n,off,2\n", "the flag is empty"),
    ("gold", "flag,targetingKey,value\nf,a,on\nf,a,off\n", "another value"),
    ("gold", "flag,targetingKey,value\nf,,on\n", "gold:2: the targetingKey is empty"),
    ("gold", "flag,value,count\nf,on,1\nF,off,2\n", """"F" could be another flag, or the plan's "f" misspelt"""),
    ("gold", "flag,value,count\n" + "".join(f"f,{n},1\n" for n in range(251)), "limit of 250 different values"),
    ("gold", '{"version": 2}', "reads version 1"),
    ("gold", '{"flags": {}}', "is not gold"),
]


@pytest.mark.parametrize(("plan", "cause"), BAD_PLANS, ids=[cause for _, cause in BAD_PLANS])
def test_a_bad_plan_is_refused_with_its_cause(parity, plan, cause):
    finished = parity(plan)
    assert finished.code == 2 and cause in finished.err


@pytest.mark.parametrize(("name", "text", "cause"), BAD_FILES, ids=[cause for *_, cause in BAD_FILES])
def test_a_bad_population_or_gold_is_refused_with_its_cause(parity, tmp_path, name, text, cause):
    write(tmp_path / name, text)
    finished = parity(PLAN, "--gold", name) if name == "gold" else parity(FROM_FILE)
    assert finished.code == 2 and cause in finished.err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"count": ', '"count": 1', "the counts are not those of the answers"),
        ('"answers": "', '"answers": "AAAA', "answers is damaged"),
        ('"boolean"', '"string"', "the plan asks for it as boolean"),
    ],
)
def test_an_edited_snapshot_is_refused(real, tmp_path, old, new, cause):
    finished = flagd(real, write(tmp_path / "gold.json", (real / "gold.json").read_text().replace(old, new)))
    assert finished.code == 2 and cause in finished.err


@pytest.mark.parametrize("options", [("--gold", "g", "--save", "./g"), ("-o", "plan.toml"), ("--save", "h", "-o", "h")])
def test_no_file_of_the_command_is_overwritten_by_another(parity, tmp_path, options):
    write(tmp_path / "g", "flag,value,count\nf,on,1000\n")
    assert "would overwrite" in parity(PLAN, *options).err
