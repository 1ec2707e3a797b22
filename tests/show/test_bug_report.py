"""`tck show --cause N`."""

import json
import shlex

import pytest

from tck.report.protocol import SCENARIO_MEDIA_TYPE

from support import ROOT, tck
from support.adoptions import adoption
from support.commands import invoke
from support.reports import Forgery, coarse_report, real_report_path

TWO_BUGS = """
from tck.reference.defects import caches, details
class Provider(caches.CacheIsNeverCleared, details.VariantIsTheValue): pass
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-bugs")
    target = adoption(folder, TWO_BUGS, timeouts="Timeouts(event=0.05, quiet=0.05)", version='"1.2.3"')
    (folder / "run.txt").write_text(tck("run", target, "--suite", "core", "--report-dir", folder / "out").out)
    return folder


def bug(report, number, format="markdown"):
    return invoke("show", report, "--cause", number, "--format", format)


def test_the_numbers_are_those_of_the_run_of_show_and_of_the_page(folder):
    page, listed = (invoke("show", folder / "out", "--format", format).out for format in ("html", "text"))
    causes = [bug(folder / "out", number, "json").json["cause"] for number in (1, 2)]
    assert causes == ["the old answer is still given after the flag has changed", "the variant is wrong or missing"]
    for number, cause in enumerate(causes, 1):
        assert f"{number}. ✗ {cause}" in listed
        assert f"{number}. ✗ {cause}" in (folder / "run.txt").read_text()
        assert f">{number}.</b> {cause}" in page


def test_it_has_what_an_author_needs_and_its_command_repeats_the_failure(folder):
    text, data = bug(folder / "out", 2).out, bug(folder / "out", 2, "json").json
    assert len(text.splitlines()) < 60
    for part in ("1.2.3", "openfeature-sdk", "Given a stable provider", "expected: ", "observed: ", data["repeat"]):
        assert part in text
        assert part in bug(folder / "out", 2, "text").out
    assert "2.2.4" in text or "asks more than" in text
    assert "not the official OpenFeature TCK" in text
    _, *words = shlex.split(data["repeat"].replace("ADOPTION.py", str(folder / "conformance.py")))
    again = tck(*words)
    assert (again.code, f"observed: {data['observed']}" in again.out) == (1, True)


def test_a_guess_is_marked_as_one(folder):
    assert "A guess at why, which was not observed: a cache" in bug(folder / "out", 1).out
    assert "guess" not in bug(folder / "out", 2).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--cause", "3"], "has 2 causes, numbered from 1"),
        (["--cause", "0"], "There is no cause 0"),
        (["--cause", "-1"], "There is no cause -1"),
        (["--cause", "one"], "not a valid integer"),
        (["--cause", "1", "--format", "junit"], "--cause has no junit format"),
        (["--cause", "1", "-o", "page.html"], "--cause has no html format"),
        (["--cause", "1", ROOT / "reports/samples/ofrep.json"], "about one report, and there are 2"),
    ],
)
def test_a_mistake_is_explained(folder, arguments, words):
    done = invoke("show", folder / "out", *arguments)
    assert (done.code, done.out) == (2, "")
    assert words in " ".join(done.err.split())


def test_a_report_without_failures_has_no_cause():
    done = bug(real_report_path(), 1)
    assert (done.code, "has no failure" in " ".join(done.err.split())) == (2, True)


def test_a_strangers_report_is_marked_and_its_text_stays_short_and_inert(folder, tmp_path):
    report, hostile = Forgery.of(folder / "out/mine.json"), "```\n<img src=x> [a](b) @everyone\n# Title\n" * 200
    report.envelope["provider"] |= {"name": hostile, "version": hostile}
    for attachment in report.all("attachment", mediaType=SCENARIO_MEDIA_TYPE):
        facts = json.loads(attachment["body"])
        for failure in facts.get("failures", ()):
            failure |= dict.fromkeys(("asked", "expected", "observed", "subject"), hostile) | {"frames": [hostile] * 99}
        attachment["body"] = json.dumps(facts)
    done = bug(report.save(tmp_path, identity=False), 2)
    lines = done.out.splitlines()
    assert len(lines) < 60 and max(map(len, lines)) < 1500
    assert "Failed verification" in lines[2] and "failed verification" in done.err
    fence, prose = None, []
    for line in lines:
        if line.startswith("```") and fence in (None, line):
            fence = None if fence else line.removesuffix("text")
        elif not fence:
            prose.append(line.replace("\\<", "").replace("\\[", "").replace("`@everyone`", ""))
    assert fence is None
    assert not [line for line in prose if "<img" in line or "[a" in line or "@everyone" in line or line[:2] == "# "]


def test_every_cause_of_an_older_report_has_one():
    path = ROOT / "reports/samples/ofrep.json"
    for number in (1, bug(path, 1, "json").json["causes"]):
        text = bug(path, number).out
        assert len(text.splitlines()) < 60 and "observed: " in text and "--partial --only" in text


def test_another_tools_report_has_no_command(tmp_path):
    data = bug(coarse_report(failing="missing-flag").save(tmp_path), 1, "json").json
    assert (data["repeat"], data["harm"], data["expected"]) == (None, "unknown", None)
