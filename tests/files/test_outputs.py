"""No command destroys a file: not an input, not a stored file of another kind, not a link or a pipe."""

import json
import os
import shutil
import subprocess
import threading

import pytest

from support import TCK, write
from support.commands import invoke

TARGET = "tck.reference:in_process"
FLAGS = {"flags": {"a": {"state": "ENABLED", "variants": {"on": "on"}, "defaultVariant": "on"}}}
PLAN = """
flags = "flags.json"
[population]
file = "users.txt"
[[rollout]]
flag = "a"
type = "string"
default = "none"
weights = { on = 1 }
"""
WRITERS = {
    "baseline.json": ("baseline", "reports/reference.json", "-o"),
    "capture.json": ("capture", TARGET, "--fixtures", "fixture.json", "-o"),
    "gold.json": ("parity", TARGET, "--plan", "plan.toml", "--save"),
    "scorecard.json": ("parity", TARGET, "--plan", "plan.toml", "-o"),
    "shown.json": ("show", "reports", "-o"),
}
FORMATS = {"a.html": "html", "a.svg": "badge", "a.xml": "junit"}
STORED = [
    *("reports/reference.json", "reports/reference.ndjson", "baseline.json", "capture.json", "gold.json"),
    *("flags.json", "fixture.json", "plan.toml", "provider.py", "other.csv", "compose.yaml", "package.json"),
]
HAND_WRITTEN = {
    "README.md": "# Mine\n",
    "notes.txt": "\n" * 5000 + "Call back.\n",
    "Makefile": "all:\n",
    "pom.xml": "<project/>",
    "index.html": "<!doctype html><title>Mine</title>",
    "logo.svg": "<svg/>",
    "main.go": "package main\n",
    "list.json": "[1, 2]",
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder / "flags.json", json.dumps(FLAGS))
    write(folder / "fixture.json", json.dumps({"flags": "flags.json", "cross": {"contexts": "users.txt"}}))
    for name in ("users.txt", "other.csv"):
        write(folder / name, "targetingKey\n" + "".join(f"u{number}\n" for number in range(50)))
    write(folder / "plan.toml", PLAN)
    write(folder / "compose.yaml", "services: {}\n")
    write(folder / "package.json", '{"name": "mine"}')
    write(folder / "provider.py", "print()\n")
    for name, text in HAND_WRITTEN.items():
        (folder / name).write_text(text)
    assert invoke("run", TARGET, "--suite", "core", "--report-dir", "reports", cwd=folder).code == 0
    for name, command in WRITERS.items():
        assert invoke(*command, name, cwd=folder).code == 0
    return folder


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "project"))
    return tmp_path / "project"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "unfinished" not in path.name}


@pytest.mark.parametrize("own", WRITERS)
def test_a_command_replaces_a_file_of_its_own_kind_and_no_other(project, own):
    before = contents(project)
    for name in {*STORED, *HAND_WRITTEN} - {own}:
        done = invoke(*WRITERS[own], name)
        assert (done.code, "would overwrite" in done.err) == (2, True), name
    assert contents(project) == before
    assert invoke(*WRITERS[own], own).code == 0


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(((*WRITERS["shown.json"], name), name) for name in ("a.txt", "a.md", "a.html", "a.svg", "a.xml")),
        ((*WRITERS["scorecard.json"], "a.html"), "a.html"),
        (("equivalence", "capture.json", "capture.json", "--fixtures", "fixture.json", "--out", "out"), "out/diff.md"),
    ],
)
def test_a_result_is_replaced_until_it_is_edited(project, command, name):
    assert invoke(*command).code == 0
    written = (file := project / name).read_bytes()
    file.write_bytes(b"\xef\xbb\xbf" + written.replace(b"\n", b"\r\n"))
    assert (invoke(*command).code, b"\r" in file.read_bytes()) == (0, False)
    for edited in (b"My note\n" + written, written + b"My note\n", written.replace(b"e", b"E", 1)):
        file.write_bytes(edited)
        done = invoke(*command)
        assert (done.code, "has been edited" in done.err, file.read_bytes()) == (2, True, edited)


@pytest.mark.parametrize(
    ("own", "name"),
    [("shown.json", "a.html"), ("shown.json", "a.svg"), ("shown.json", "a.xml"), ("scorecard.json", "a.html")],
)
def test_a_page_a_badge_or_a_junit_file_is_recognised_without_its_checksum(project, own, name):
    (project / name).write_text(invoke(*WRITERS[own][:-1], "--format", FORMATS[name]).out)
    assert invoke(*WRITERS[own], name).code == 0


@pytest.mark.parametrize("own", ["capture.json", "gold.json", "scorecard.json"])
def test_an_input_is_spared_whatever_its_name_and_through_a_link(project, own):
    (project / "link").symlink_to("users.txt")
    before = contents(project)
    assert [invoke(*WRITERS[own], name).code for name in ("users.txt", "link", "./reports/../users.txt")] == [2, 2, 2]
    assert contents(project) == before


@pytest.mark.parametrize("source", ["baseline.json", "capture.json", "gold.json", "flags.json", None])
def test_a_run_does_not_put_its_report_over_another_file(project, source):
    write(project / "out/reference.json", (project / source).read_text() if source else '{"name": "my package"}')
    before = contents(project)
    done = invoke("run", TARGET, "--suite", "core", "--report-dir", "out")
    assert (done.code, "would overwrite" in done.err, contents(project)) == (2, True, before)


@pytest.mark.parametrize(("out", "saved"), [("reports", "capture.json"), ("out", "out/diff.json")])
def test_equivalence_spares_a_report_and_a_capture_that_have_its_files_names(project, out, saved):
    write(project / "out/diff.json", (project / "capture.json").read_text())
    before = contents(project)
    done = invoke("equivalence", saved, TARGET, "--fixtures", "fixture.json", "--out", out)
    assert (done.code, "would overwrite" in done.err, contents(project)) == (2, True, before)


def test_a_baseline_with_a_merge_conflict_can_be_frozen_again(project):
    whole = (project / "baseline.json").read_text()
    write(project / "baseline.json", whole.replace('  "scenarios"', '<<<<<<< ours\n  "scenarios"'))
    assert invoke(*WRITERS["baseline.json"], "baseline.json").code == 0
    assert (project / "baseline.json").read_text() == whole


@pytest.mark.parametrize("own", WRITERS)
def test_a_link_stays_and_its_target_keeps_its_permissions(project, own):
    write(project / "elsewhere/real.json", (project / own).read_text() + "\n").chmod(0o600)
    (project / "link.json").symlink_to("elsewhere/real.json")
    assert invoke(*WRITERS[own], "link.json").code == 0
    assert (project / "link.json").is_symlink()
    assert json.loads((project / "elsewhere/real.json").read_text())["version"] == 1
    assert (project / "elsewhere/real.json").stat().st_mode & 0o777 == 0o600


def test_a_link_to_nothing_is_written_through_and_a_loop_is_refused(project):
    (project / "link.md").symlink_to("new.md")
    (project / "loop.md").symlink_to("loop.md")
    assert [invoke("show", "reports", "-o", name).code for name in ("link.md", "loop.md")] == [0, 2]
    assert "reference" in (project / "new.md").read_text()
    assert (project / "loop.md").is_symlink()


@pytest.mark.parametrize("own", ["baseline.json", "capture.json", "shown.json"])
def test_a_pipe_stays_a_pipe(project, own):
    os.mkfifo(pipe := project / "pipe.json")
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    assert invoke(*WRITERS[own], "pipe.json").code == 0
    reader.join()
    assert (pipe.is_fifo(), json.loads(received[0])["version"]) == (True, 1)


def test_standard_output_is_added_to_where_a_shell_sent_it_to_a_file(project):
    with write(project / "log", "before\n").open("a") as log:
        subprocess.run([*TCK, "show", "reports", "-o", "/dev/stdout"], stdout=log, check=True)
        log.write("after\n")
    lines = (project / "log").read_text().splitlines()
    assert (lines[0], lines[-1], "reference" in "".join(lines)) == ("before", "after", True)
