"""Equal shares pass only if subjects went through the split."""

import json

import pytest

from support import EXAMPLES, write
from support.commands import invoke
from support.gates import score, served
from support.schemas import conforming

ROLLOUT = '[[rollout]]\nflag = "f"\ntype = "string"\ndefault = "off"\n'
GENERATED, FROM_FILE = "size = 2000", 'file = "users.csv"'


@pytest.fixture
def parity(tmp_path, monkeypatch):
    """flagd serves `on` to that share of the pro plan, and to all of the team plan."""
    monkeypatch.chdir(tmp_path)
    plans = ["pro"] * 200 + ["team", "free"] * 3000
    write(tmp_path / "users.csv", "targetingKey,plan\n" + "".join(f"u{n},{plan}\n" for n, plan in enumerate(plans)))

    def run(share, population, *options, key="f"):
        pro, team = ({"==": [{"var": "plan"}, plan]} for plan in ("pro", "team"))
        targeting = {"if": [pro, {"fractional": [["on", share], ["off", 100 - share]]}, team, "on"]}
        flag = {"state": "ENABLED", "variants": {"on": "on", "off": "off"}, "defaultVariant": "off"}
        write(tmp_path / "flags.json", json.dumps({"flags": {key: flag | {"targeting": targeting}}}))
        write(tmp_path / "plan.toml", f'flags = "flags.json"\n[population]\n{population}\n{ROLLOUT}')
        target = EXAMPLES / "parity/with_flagd.py"
        result = conforming(
            invoke("parity", target, "--plan", "plan.toml", *options, "--format", "json").json, "parity"
        )
        [split] = (check for check in result["rollouts"][0]["checks"] if check["figure"] == "split")
        return result, split["reason"]

    return run


def test_a_split_that_nobody_reaches_is_untested_and_no_gold(parity, tmp_path):
    write(tmp_path / "gold.csv", "flag,value,count\nf,off,2000\n")
    result, reason = parity(90, GENERATED, "--gold", "gold.csv", "--save", "gold.json")
    assert (result["verdict"], result["saved"]) == ("UNTESTED", None)
    assert reason.startswith('No subject reaches the split (plan == "pro"). It reads plan')


def test_other_subjects_do_not_dilute_a_split(parity, tmp_path):
    parity(30, FROM_FILE, "--save", "gold.json")
    assert parity(30, FROM_FILE, "--gold", "gold.json")[0]["verdict"] == "PASS"
    result, reason = parity(80, FROM_FILE, "--gold", "gold.json")
    blocking = [check["figure"] for check in result["rollouts"][0]["checks"] if check["verdict"] == "BLOCK"]
    assert (blocking, reason.startswith("200 of 6,200 subjects reach")) == (["split"], True)
    write(tmp_path / "gold.csv", "flag,value,count\nf,on,3060\nf,off,3140\n")
    result, reason = parity(80, FROM_FILE, "--gold", "gold.csv")
    assert (result["verdict"], "too few" in reason) == ("UNTESTED", True)


def test_one_value_on_both_sides_passes_only_if_the_weights_say_so():
    assert score(served(on=1000), served(on=1000)).named("UNTESTED") == {"split"}
    assert score(served(on=1000), served(on=1000), weights={"on": 1}).verdict == "PASS"


def test_the_code_default_alone_never_passes(tmp_path):
    adoption = """
        from openfeature.provider.no_op_provider import NoOpProvider
        from tck import Adoption
        from tck.backends import Unmanaged
        idle = Adoption("idle", Unmanaged(), lambda endpoint: NoOpProvider())
    """
    write(tmp_path / "idle.py", adoption)
    write(tmp_path / "gold.csv", "flag,value,count\nf,off,2000\n")
    write(tmp_path / "plan.toml", f"[population]\n{GENERATED}\n{ROLLOUT}weights = {{ off = 1 }}\n")
    finished = invoke(
        "parity", "idle.py", "--plan", "plan.toml", "--gold", "gold.csv", "--save", "g.json", cwd=tmp_path
    )
    assert (finished.code, "code default" in finished.out, (tmp_path / "g.json").exists()) == (3, True, False)
