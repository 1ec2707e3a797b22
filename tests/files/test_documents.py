"""Text, JSON and NDJSON: read however they were saved, or refused with the place and the cause."""

import os
from pathlib import Path

import pytest

from tck.core.errors import SetupError
from tck.files.documents import read_json
from tck.files.lines import parse_line, read_lines
from tck.files.text import decode, head_of, read_text

TEXT = '{"city": "Köln"}\r\n'
DEEP = "[" * 150 + "]" * 150


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_text_reads_the_same_in_any_unicode_encoding(tmp_path, encoding, mark):
    (path := tmp_path / "a.json").write_bytes((mark + TEXT).encode(encoding))
    assert (read_text(path), head_of(path)) == ('{"city": "Köln"}\n', TEXT)


def test_decoded_text_keeps_its_utf8_mark_and_its_line_ends():
    assert decode(TEXT.encode("utf-8-sig"), "a") == "\ufeff" + TEXT


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b" \n", " is empty"),
        (b'\xef\xbb\xbf{\n"city": "K\xf6ln"}', ":2: this is not UTF-8 text"),
        (TEXT.encode("utf-16")[:-1], "this is not UTF-16 text"),
        (b'{"a": [1,\n', ":2:1: this is not JSON: the file ends too early"),
        (b'{"b": 0, "a": 1, "a": 2}', "the key 'a' appears twice"),
        (b"[NaN]", "NaN is not JSON"),
        (DEEP.encode(), "limit of 100 levels"),
        (b"[" * 5000, "limit of 100 levels"),
        (b" " * 20_000, "larger than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json_is_refused_with_its_cause(tmp_path, data, said):
    (path := tmp_path / "a.json").write_bytes(data)
    with pytest.raises(SetupError, match=said):
        read_json(path, limit=10_000)


def test_a_folder_is_no_file_and_a_pipe_has_the_same_limit(tmp_path):
    with pytest.raises(SetupError, match="is a folder"):
        read_text(tmp_path)
    reading, writing = os.pipe()
    os.write(writing, b"x" * 11)
    os.close(writing)
    with os.fdopen(reading), pytest.raises(SetupError, match="larger than the limit"):
        read_text(Path(f"/dev/fd/{reading}"), limit=10)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('{"a": 1} x', "extra data at column 10"),
        ('{"a": "b', "the line ends too early"),
        ('{"a": 1, "a": 2}', "appears twice"),
        (DEEP, "limit of 100 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_refused_with_its_number(line, said):
    with pytest.raises(SetupError, match=f"^a:3: .*{said}"):
        list(read_lines(["1\n", "\n", line], "a"))
    with pytest.raises(ValueError, match=said):
        parse_line(line)


def test_reading_may_go_on_after_a_bad_line_unless_the_file_is_foreign_or_cut_short():
    bad = []

    def read(*lines):
        return list(read_lines(lines, "a", lambda number, _: bad.append(number)))

    assert (read("1\n", '{"a\n', "2\n"), bad) == ([(1, 1), (3, 2)], [2])
    with pytest.raises(SetupError, match="a:1: this is not one JSON value"):
        read("<html>\n", "1\n")
    with pytest.raises(SetupError, match="cut short"):
        read("1\n", '{"a": ')
