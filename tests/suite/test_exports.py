"""An export is its revision until it is edited."""

import json
import shutil

import pytest

from tck import SetupError, verify
from tck.suite.loading import load_suite, readings_of

from support import write
from support.commands import invoke
from support.reports import REFERENCE, foreign_suite, real_report_path

ADOPTION = """
from tck import Adoption, KnownDeviation
from tck.reference.provider import ReferenceProvider, Store

store = Store()
deviation = KnownDeviation("It varies", scenarios=["gherkin/metadata", "core/events"], intermittent=True)
adoption = Adoption("old", store.backend(), lambda _: ReferenceProvider(store), known_deviations=[deviation])
"""


@pytest.fixture
def core(tmp_path):
    return shutil.copytree(foreign_suite(), tmp_path / "core")


def comment_on(path):
    path.write_text(path.read_text() + "# edited\n")


def test_the_full_suite_comes_back_whole_and_an_edited_one_is_whole_but_nobodys_revision(tmp_path):
    assert invoke("suite", "export", "--out", tmp_path).code == 0
    for path in tmp_path.glob("*/*.feature"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    full, exported = load_suite("full"), load_suite(str(tmp_path))
    assert (exported.release, exported.flags_digest) == (full.release, full.flags_digest)
    assert [s.id for s in exported.scenarios] == [s.id for s in full.scenarios]
    comment_on(tmp_path / "extended/keys.feature")
    edited = load_suite(str(tmp_path))
    assert (edited.name, len(edited.scenarios), edited.flags_digest) == ("dir", len(full.scenarios), full.flags_digest)
    (tmp_path / "flags/extended-flags.json").unlink()
    with pytest.raises(SetupError, match=r"extended-flags\.json"):
        load_suite(str(tmp_path))


def test_an_export_with_other_flags_is_nobodys_revision(core):
    flags = core / "flags/canonical-flags.json"
    flags.write_text(flags.read_text().replace('"hi"', '"ho"'))
    assert load_suite(str(core)).revision.startswith("dir-")


def test_a_report_verifies_against_the_export_of_its_suite(core, monkeypatch):
    monkeypatch.setattr("tck.verification.verifying.OUR_SUITES", {})
    monkeypatch.setattr("tck.verification.verifying.releases", tuple)
    assert [verify(real_report_path(), suites=suites).exit_code for suites in ([], [core])] == [3, 0]


def test_the_ids_of_the_official_layout_still_name_an_exports_scenarios(core, tmp_path):
    options = ("--suite", core, "--partial", "--only", "gherkin/metadata", "--format", "json", "--report-dir", tmp_path)
    done = invoke("run", write(tmp_path / "old.py", ADOPTION), *options)
    assert done.code == 0
    assert "core/metadata/" in next(tmp_path.glob("*.ndjson")).read_text()


def newer(core, monkeypatch, **stated):
    """Restates the folder's revision after an edit, as the tool that had these files would have."""
    monkeypatch.setattr("tck.suite.loading._in_ledger", lambda found: found)
    revision = readings_of(str(core))[0][0].revisions[0]
    monkeypatch.undo()
    write(core / "revision.json", json.dumps({"version": 1, "revision": revision, "name": "99.0"} | stated))


def test_a_newer_export_is_known_to_verify_even_if_its_flags_are_beyond_this_tool(core, monkeypatch):
    flags = json.loads((path := core / "flags/canonical-flags.json").read_text())
    flags["flags"]["string-flag"]["state"] = "SCHEDULED"
    path.write_text(json.dumps(flags))
    newer(core, monkeypatch)
    assert [release.label for release, *_ in readings_of(str(core))] == ["core 99.0"]
    assert invoke("run", REFERENCE, "--suite", core).code == 2


@pytest.mark.parametrize("stated", [{"version": 2}, {"name": "official\n"}, {"name": 1}])
def test_a_revision_file_that_cannot_be_understood_is_refused(core, monkeypatch, stated):
    comment_on(core / "gherkin/errors.feature")
    newer(core, monkeypatch, **stated)
    with pytest.raises(SetupError, match=r"revision\.json is not as this provider-tck writes it"):
        load_suite(str(core))
