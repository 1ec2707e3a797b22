"""Reports as strangers' files: where they point, how they were saved, and how large they are."""

import json
import os

import pytest

from tck.core.errors import SetupError
from tck.verification import files as results_file
from tck.verification.verifying import find_envelopes, open_report, verify

from support import official_messages_schema, write
from support.reports import real_report, sha256
from support.verifying import codes

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "windows redirect": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
}


@pytest.fixture
def path(tmp_path):
    return real_report().save(tmp_path / "reports")


@pytest.fixture
def stream(path):
    return path.with_suffix(".ndjson")


def edit_results(path, **members):
    envelope = json.loads(path.read_text())
    envelope["results"] = {name: value for name, value in (envelope["results"] | members).items() if value is not None}
    path.write_text(json.dumps(envelope))


def rewrite(path, data):
    path.with_suffix(".ndjson").write_bytes(data)
    edit_results(path, digest=sha256(data))


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_read_like_clean_ones(save, path, stream):
    clean = verify(path).report.results
    rewrite(path, save(stream.read_text()))
    path.write_bytes(save(path.read_text() + "\n"))
    verification = verify(path)
    assert (verification.exit_code, verification.report.results) == (0, clean)


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_a_digest_that_only_conversion_broke_is_told_from_a_forged_one(save, path, stream):
    text = stream.read_text()
    stream.write_bytes(save(text))
    verification = open_report(path)
    assert (verification.exit_code, codes(verification)) == (3, {"digest-converted"})
    stream.write_bytes(save(text.replace("CPython", "Jython")))
    assert codes(verify(path)) == {"digest-mismatch"}


def test_conversion_from_crlf_is_recognised_too(path, stream):
    edit_results(path, digest=sha256(SAVED_AS["crlf"](stream.read_text())))
    assert codes(verify(path)) == {"digest-converted"}


@pytest.mark.parametrize(
    ("members", "code", "has_results"),
    [
        ({"digest": None}, "no-digest", True),
        ({"location": "https://example.invalid/report.ndjson"}, "remote-results", False),
        ({"format": "junit-xml"}, "lossy-format", False),
        ({"format": "cucumber-json", "location": "absent.json"}, "lossy-format", False),
    ],
)
def test_what_cannot_be_checked_is_never_a_pass(members, code, has_results, path):
    edit_results(path, **members)
    verification = verify(path)
    [problem] = verification.problems
    assert (verification.exit_code, problem.code, bool(verification.report)) == (3, code, has_results)
    assert problem.hint


@pytest.mark.parametrize(
    "location",
    [
        "../out.ndjson",
        "..\\out.ndjson",
        "%2e%2e/out.ndjson",
        "{out}",
        "file://{out}",
        "C:\\out.ndjson",
        "link",
        "up/out.ndjson",
    ],
)
def test_the_location_may_not_leave_the_folder_unless_the_user_says_where_it_is(location, path, stream, tmp_path):
    outside = stream.rename(tmp_path / "out.ndjson")
    (path.parent / "link").symlink_to(outside)
    (path.parent / "up").symlink_to(tmp_path)
    edit_results(path, location=location.format(out=outside))
    verification = verify(path)
    assert (verification.exit_code, codes(verification), verification.report) == (1, {"location-escapes"}, None)
    assert verify(path, results=outside).exit_code == 0


@pytest.mark.parametrize("location", ["./a b/r.ndjson", "a%20b/r.ndjson", "a b\\r.ndjson"])
def test_the_location_may_lead_into_a_subfolder(location, path, stream):
    (path.parent / "a b").mkdir()
    stream.rename(path.parent / "a b/r.ndjson")
    edit_results(path, location=location)
    assert verify(path).exit_code == 0


def test_a_location_that_no_file_can_have_is_a_fault_of_the_envelope(path):
    edit_results(path, location="a\0b")
    assert codes(verify(path)) == {"envelope-invalid"}


def test_a_missing_stream_and_a_pipe_are_refused_at_once(path, stream):
    stream.unlink()
    with pytest.raises(SetupError, match="no such file"):
        verify(path)
    os.mkfifo(stream)
    with pytest.raises(SetupError, match="not a regular file"):
        verify(path)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-20], "cut short"),
        (lambda data: data[: data.rindex(b"true") + 2], "cut short"),
        (lambda data: b"\n", "is empty"),
        (lambda data: b"<html>\n" + data, ":1: this is not one JSON value"),
        (lambda data: data + b"\xff\n", "not UTF-8 text"),
        (lambda data: data.decode().encode("utf-8-sig") + b"\xff\n", "not UTF-8 text"),
        (lambda data: data.decode().encode("utf-16")[:-1], "not UTF-16"),
        (lambda data: data.replace(b'"status":', b'"status":"FAILED","status":', 1), "'status' appears twice"),
        (lambda data: data + b'{"a": 1, "\\u0061": "\\u003a"}', "'a' appears twice"),
        (lambda data: data + b'{"a": NaN}', "NaN is not JSON"),
        (lambda data: data + b'{"a":' + b"[" * 100 + b"]" * 100 + b"}", "limit of 100 levels"),
        (lambda data: data + b"[" * 100_000, "limit of 100 levels"),
        (lambda data: data + b" " * (results_file.MAX_LINE + 1), "limit of 16 MB"),
        (lambda data: data + b"x\n" * 2000, "not one JSON value"),
    ],
)
def test_an_unreadable_stream_is_refused_with_the_cause(spoil, words, path, stream):
    rewrite(path, spoil(stream.read_bytes()))
    with pytest.raises(SetupError, match=words):
        verify(path)


def test_files_past_the_limits_are_refused_unread(path, stream):
    os.truncate(stream, results_file.MAX_STREAM + 1)
    with pytest.raises(SetupError, match="limit of 256 MB"):
        verify(path)
    os.truncate(path, 5 * 2**20)
    with pytest.raises(SetupError, match="limit of 4 MB"):
        verify(path)


def test_a_line_that_is_not_json_is_listed_and_the_reading_goes_on(path, stream):
    first, rest = stream.read_bytes().split(b"\n", 1)
    rewrite(path, first + b"\nINFO starting\n{}{}\n" + rest)
    assert [(problem.code, problem.line) for problem in verify(path).problems] == [
        ("not-one-message", n) for n in (2, 3)
    ]


def test_endless_problems_of_one_kind_are_counted(path, stream):
    rewrite(path, stream.read_bytes() + b"1\n" * 1500)
    problems = verify(path).problems
    assert (len(problems), problems[-1].message) == (1001, "500 more problems of this kind are not listed.")


def outline(step, header, row):
    return f"Feature: f\nScenario: s\nGiven {step}\nExamples:\n|{'|'.join(header)}|\n|{'|'.join(row)}|\n"


@pytest.mark.parametrize(
    "source",
    [
        outline("<0>", map(str, range(30)), [f"<{n + 1}>" * 10 for n in range(30)]),
        outline("x", "a", ["x" + " " * 500_000 + "x"]),
        outline("x\nAnd x" * 5000, "a", "x") + "|x|\n" * 5000,
        "#\n" * 300_000,
    ],
    ids=["placeholders", "blanks", "rows", "lines"],
)
def test_a_source_that_would_take_for_ever_to_compile_is_refused(source, tmp_path):
    report = real_report()
    report.first("source")["data"] = source
    with pytest.raises(SetupError, match="limit"):
        verify(report.save(tmp_path))


def test_an_examples_header_is_not_run_as_a_pattern(tmp_path):
    report = real_report()
    data = outline("<" + "a" * 80, ["(a+)+b", "("], "xy")
    report.messages.insert(1, {"source": {"uri": "extensions/x.feature", "data": data}})
    assert codes(verify(report.save(tmp_path))) == {"pickle-missing"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"schemaVersion": "2", "provider": {}}', 'schemaVersion "2"'),
        ('{"schemaVersion": "1", "provider": {', "ends too early"),
        ('{"schemaVersion": "1", "schemaVersion": "1"}', "appears twice"),
        ("[" * 5000, "limit of 100 levels"),
        pytest.param(json.dumps({"schemaVersion": "1", "sdk": [0] * 50_000}), "limit of 50,000 values", id="values"),
        ('{"version": 1, "results": [], "provider": {}}', "not a report's envelope"),
    ],
)
def test_an_unreadable_envelope_is_refused_with_the_cause(text, words, tmp_path):
    with pytest.raises(SetupError, match=words):
        verify(write(tmp_path / "report.json", text))


def test_the_stream_in_place_of_the_envelope_gets_a_hint(path, stream):
    with pytest.raises(SetupError, match="stream, not its envelope") as refusal:
        verify(stream)
    assert str(path) in refusal.value.hint


def test_a_folder_gives_its_envelopes_even_broken_ones_and_nothing_else(path, tmp_path):
    broken = write(tmp_path / "broken.json", '{"schemaVersion": "1", "prov')
    for name, text in {"baseline": '{"version": 1}', "tsconfig": "// no JSON", "._report": "?", "list": "[]"}.items():
        write(tmp_path / f"{name}.json", text)
    assert find_envelopes([tmp_path, path]) == [broken, path]
    (tmp_path / "empty").mkdir()
    with pytest.raises(SetupError, match="no report in"):
        find_envelopes([tmp_path / "empty"])


def test_other_commands_are_refused_a_report_that_is_unsound_or_has_no_results(path):
    edit_results(path, digest="sha256:" + "0" * 64)
    with pytest.raises(SetupError, match=r"(?s)fails verification.*digest-mismatch"):
        open_report(path)
    edit_results(path, location="s3://bucket/report.ndjson")
    with pytest.raises(SetupError, match=r"(?s)no results.*remote-results"):
        open_report(path)


def test_the_official_schema_finds_what_the_tolerant_reader_passes_over(tmp_path):
    report = real_report()
    started = report.first("testRunStarted")
    del started["timestamp"]
    path = report.save(tmp_path)
    assert verify(path).exit_code == 0
    [problem] = verify(path, messages_schema=official_messages_schema()).problems
    assert (problem.code, problem.line) == ("schema-violation", report.line_of(started))


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("[]", "not a JSON Schema"),
        ('{"type": 7}', "not a JSON Schema"),
        ("{}", "anything"),
        ('{"$ref": "a.json"}', "a.json"),
        ('{"$ref": "#"}', "without end"),
    ],
)
def test_a_schema_that_checks_nothing_is_refused(schema, words, path, tmp_path):
    with pytest.raises(SetupError, match=words):
        verify(path, messages_schema=write(tmp_path / "schema.json", schema))
