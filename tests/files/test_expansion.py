"""A small input that would expand to a huge one is refused, in a process with little memory."""

import base64
import json
import resource
import subprocess
import sys
import zlib

import pytest

from tck.core.errors import SetupError
from tck.core.flags import FlagSet
from tck.equivalence.fixtures import read_fixtures
from tck.files.documents import parse_toml
from tck.files.models import validated
from tck.files.text import files_in
from tck.parity.gold import Snapshot
from tck.suite.scenarios import is_named_by, parse_tag_expression

from support import write

TARGET = "tck.reference:in_process"
CAPTURE = ("capture", TARGET, "--fixtures", ".", "-o", "../capture.json")
ROLLOUT = '[[rollout]]\nflag = "f{}"\ntype = "boolean"\ndefault = false\nweights = {{true = 1}}\n'
OUTLINE = "Feature: f\nScenario: s\n" + "Given a\n" * 2000 + "Examples:\n|a|\n" + "|1|\n" * 2000
COMMANDS = {
    "dotted key": ("pyproject.toml", "[tool.tck]\n" + "a." * 30_000 + "a = 1", ("run", TARGET), "100 levels"),
    "outline": ("x/a.feature", OUTLINE, ("suite", "check", "core", "--extensions", "x"), "limit of 32 MB"),
    "plan": (
        "p.toml",
        "[population]\nsize = 10000000\n" + "".join(map(ROLLOUT.format, range(51))),
        ("parity", TARGET, "--plan", "p.toml"),
        "500,000,000 evaluations",
    ),
    "empty objects": ("a.json", '{"cases": [' + "{}," * 8_000_000 + "{}]}", CAPTURE, "more memory than is available"),
}


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_command_refuses_it_plainly(tmp_path, kind):
    name, text, arguments, cause = COMMANDS[kind]
    write(tmp_path / "project" / name, text)
    done = subprocess.run(
        [sys.executable, "-m", "tck", *arguments],
        cwd=tmp_path / "project",
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20)),
    )
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


TOML = {
    "quoted keys": ('"a=" . ' * 30_000 + "a = 1", "100 levels"),
    "header": ("[" + "a." * 30_000 + "a]", "100 levels"),
    "after a string that ends in quotes": ('b = """x"""""\n' + "a." * 30_000 + "a = 1", "100 levels"),
    "inline tables": ("a = " + "{a = " * 5000, "100 levels"),
    "many deep keys": ("".join(f"k{n}{'.a' * 90} = 1\n" for n in range(3000)), "200,000 tables"),
    "digits": ("a = 0x" + "f" * 5000, "1,000 characters"),
}


@pytest.mark.parametrize("kind", TOML)
def test_toml_is_refused_before_it_is_parsed(kind):
    text, limit = TOML[kind]
    with pytest.raises(SetupError, match=f"limit of {limit}"):
        parse_toml(text, "a.toml")


@pytest.mark.parametrize("form", ['"\\"{}"', "'{}'", '"""\n"{}""""', "'''\n''{}'''", '"{}" # it\'s ' + "." * 200])
def test_strings_and_comments_count_towards_no_limit(form):
    text = "." * 300_000 + "1" * 2000
    assert text in parse_toml(f"a = {form.format(text)}\nb = [{'0.5, ' * 200}]", "a.toml")["a"]


def test_evaluators_that_multiply_each_other_are_refused():
    def flags(depth, last):
        evaluators = {f"e{n}": {"or": [{"$ref": f"e{n + 1}"}] * 9} for n in range(depth)}
        return FlagSet.from_flagd({"flags": {}, "$evaluators": evaluators | {f"e{depth}": last}})

    assert len(flags(3, {"var": "a"}).to_flagd()["$evaluators"]) == 4
    with pytest.raises(ValueError, match="limit of 64 MB"):
        flags(30, {"var": "a"})
    with pytest.raises(ValueError, match="refers to itself"):
        flags(3, {"$ref": "e0"})


@pytest.mark.parametrize(
    ("keys", "contexts", "limit"),
    [
        (["f" * 1_000_000], "targetingKey\n" + "".join(f"u{n}\n" for n in range(500)), "1,000,000 cases"),
        (map(str, range(9000)), "targetingKey,a\n" + "".join(f"u{n},{'x' * 99_999}\n" for n in range(20)), "cases"),
        (["f"], f"targetingKey,{'c' * 100_000}\n" + "u,1\n" * 5000, "100 times a row's length"),
        (["f"], "targetingKey" + "," * 200_000, "20,000 cells"),
    ],
    ids=["long key", "large contexts", "long header", "wide row"],
)
def test_a_cross_that_repeats_something_large_is_refused(tmp_path, keys, contexts, limit):
    flags = [{"flag": key, "type": "boolean", "default": False} for key in keys]
    write(tmp_path / "a.json", json.dumps({"cross": {"flags": flags, "contexts": "c.csv"}}))
    write(tmp_path / "c.csv", contexts)
    with pytest.raises(SetupError, match=f"limit of .*{limit}"):
        read_fixtures(tmp_path)


def snapshot(flags):
    return {"version": 1, "source": "s", "population": {"size": 10**7, "digest": "generated-1"}, "flags": flags}


def test_gold_that_unpacks_to_too_many_answers_is_refused():
    flag = {"answers": base64.b64encode(zlib.compress(bytes(10**7))).decode()}
    with pytest.raises(SetupError, match="500,000,000 answers"):
        validated(Snapshot, snapshot(dict.fromkeys(map(str, range(51)), flag)), "gold.json")


def test_validation_stops_at_the_first_bad_entry():
    with pytest.raises(SetupError) as refusal:
        validated(Snapshot, snapshot({"a": 1, "b": 1}), "gold.json")
    assert refusal.value.message == "gold.json: flags.a should be an object."


def test_huge_expressions_and_globs_are_refused():
    with pytest.raises(SetupError, match="limit of 100,000 characters"):
        parse_tag_expression("(" * 200_000, set(), "--tags")
    with pytest.raises(SetupError, match="limit of 1,000 characters"):
        is_named_by("a", "[" * 2000)
    assert is_named_by("a" * 2000, "a" * 2000)


def test_links_that_multiply_a_folder_are_refused(tmp_path):
    for n in range(40):
        (tmp_path / str(n)).mkdir()
        for name in "ab" if n else "":
            (tmp_path / str(n - 1) / name).symlink_to(tmp_path / str(n))
    with pytest.raises(SetupError, match="limit of 100 times"):
        files_in(tmp_path / "0")
