import json
import re

import pytest

from support import tck
from support.commands import invoke
from support.reports import foreign_suite, real_report
from support.showing import sample, showing


def names(*paths):
    return [report["name"] for report in invoke("show", *paths, "--format", "json").json["reports"]]


def test_it_shows_failures_without_judging_them():
    finished = tck("show", sample("flawed"))
    assert (finished.code, finished.err) == (0, "")
    assert "2 failed (1 known deviation)" in finished.out


def test_an_unsound_report_is_shown_with_a_warning(tmp_path):
    finished = invoke("show", sample("forged"), "-o", tmp_path / "badge.svg")
    assert (finished.code, finished.out) == (0, "")
    assert "forged.json is marked as failed verification" in finished.err


@pytest.mark.parametrize(
    ("file", "start"),
    [("a.HTML", "<!doctype"), ("a.md", "## "), ("a.json", "{"), ("a.xml", "<?xml"), ("a.svg", "<svg"), ("a", "clean")],
)
def test_the_suffix_of_the_output_picks_the_format(tmp_path, file, start):
    assert invoke("show", sample("clean"), "-o", tmp_path / "new" / file).code == 0
    assert (tmp_path / "new" / file).read_text(encoding="utf-8").startswith(start)


def test_a_named_format_wins_over_the_suffix(tmp_path):
    invoke("show", sample("clean"), "--format", "json", "-o", tmp_path / "a.html")
    assert json.loads((tmp_path / "a.html").read_text(encoding="utf-8"))["version"] == 1


def test_an_unreadable_file_keeps_its_place_and_exits_2():
    finished = invoke("show", sample("broken"), sample("clean"), "--format", "json")
    assert finished.code == finished.json["exit"] == 2
    assert [report["verification"] for report in finished.json["reports"]] == ["unreadable", "verified"]
    assert "broken.json" in finished.err


def test_nothing_is_written_if_nothing_is_readable(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("as it was")
    finished = invoke("show", sample("broken"), tmp_path / "absent.json", "-o", page)
    assert (finished.code, page.read_text()) == (2, "as it was")
    assert "broken.json" in finished.err
    assert "absent.json" in finished.err


def test_a_folder_without_reports_is_refused(tmp_path):
    finished = invoke("show", tmp_path)
    assert (finished.code, finished.out) == (2, "")
    assert str(tmp_path) in finished.err


@pytest.mark.parametrize("suffix", [".json", ".ndjson"])
def test_the_output_may_not_replace_a_report(tmp_path, suffix):
    target = real_report().save(tmp_path).with_suffix(suffix)
    before = target.read_bytes()
    finished = invoke("show", tmp_path, "-o", target)
    assert (finished.code, target.read_bytes()) == (2, before)
    assert "would overwrite" in finished.err


def test_its_own_json_in_the_folder_is_not_taken_for_a_report(tmp_path):
    real_report().save(tmp_path, "one")
    invoke("show", tmp_path, "-o", tmp_path / "shown.json")
    assert names(tmp_path) == ["one"]


def test_namesakes_are_labelled_by_what_tells_them_apart(tmp_path):
    report, paths = real_report(), []
    for folder, version in (("a", "1.0"), ("b", "2.0"), ("c", "2.0")):
        report.envelope["provider"]["version"] = version
        paths.append(report.save(tmp_path / folder, "acme"))
    assert names(*paths[:2]) == ["acme (1.0)", "acme (2.0)"]
    assert names(*paths) == ["acme (a)", "acme (b)", "acme (c)"]
    assert len(set(names(*paths[:2], report.save(tmp_path, "acme (1.0)")))) == 3


def test_a_suite_folder_lets_another_languages_report_be_verified():
    def status(*options):
        return invoke("show", sample("java"), "--format", "json", *options).json["reports"][0]["verification"]

    assert (status(), status("--suite", foreign_suite())) == ("not fully checked", "verified")


def test_results_names_the_stream_of_one_report():
    stream = sample("remote").with_suffix(".ndjson")
    assert "Verified." in invoke("show", sample("remote"), "--results", stream).out
    assert invoke("show", sample("remote"), sample("clean"), "--results", stream).code == 2


@pytest.mark.parametrize("number", [4, 25])
def test_the_text_matrix_fits_100_columns_and_names_each_backend(tmp_path, number):
    report = real_report().fail("core/errors", "it went wrong " * 30)
    names = [f"a-provider-with-long-name-{n:02}" for n in range(number)]
    for n, name in enumerate(names):
        report.envelope["backend"]["description"] = f"server-v1.{n}.0, which is not flagd or any vendor's own server"
        report.save(tmp_path, name)
    finished = tck("show", tmp_path)
    assert max(map(len, finished.out.splitlines())) <= 100
    capabilities = finished.out.partition("Capabilities")[2].rpartition("\n@")[0]
    assert re.findall(r"a-provider\S*", capabilities) == names
    assert re.findall(r"server-v\S*", capabilities) == [f"server-v1.{n}.0," for n in range(number)]


def test_many_reports_keep_failures_and_partial_passes_apart_as_signs(tmp_path):
    copies = [real_report().save(tmp_path, f"core-{n}") for n in range(7)]
    out = invoke("show", sample("flawed"), sample("worse"), *copies).out
    core, full = (showing(kind).matrix.groups[0].cells[0].counts.total() for kind in ("clean", "worse"))
    _, _, flawed, _, *others = re.search("^always asked .*", out, re.MULTILINE)[0].split()
    assert (flawed, set(others)) == ("✗2", {f"{core}/{full}"})


def test_each_column_in_markdown_names_its_backend_and_what_was_not_asked():
    out = invoke("show", sample("clean"), sample("in-memory"), "--format", "markdown").out
    core, full = (showing(kind).matrix.groups[0].cells[0].counts.total() for kind in ("clean", "in-memory"))
    assert "| backend | a flag store in memory | a dict |" in out
    assert f"| always asked | {core} passed, {core} of {full} asked |" in out
