import tracemalloc

import pytest

from tck.core.errors import SetupError
from tck.core.observations import Context
from tck.files.tables import open_table, real_number, whole_number

CLEAN = "targetingKey,Zip,age:integer,city\nu1,01234,41,Köln\nu2,,1200,\n"
CONTEXTS = [Context("u1", {"Zip": "01234", "age": 41, "city": "Köln"}), Context("u2", {"age": 1200})]


def contexts(tmp_path, content, attributes=None):
    path = tmp_path / "users.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_table(path, attributes=attributes) as table:
        return [table.context(row) for row in table]


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";").replace("1200", "1.200"),
    "sep line": "sep=~\n" + CLEAN.replace(",", "~"),
    "title": "Users, as of May;;\nExported by: sales\n\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "padding": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("targetingKey", " Targeting Key").replace("integer", " INTEGER"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "short row": CLEAN.replace("1200,", "1200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "formula text": CLEAN.replace("01234", '"=""01234"""'),
    "markdown": f"```csv\n{CLEAN}```\n",
    "joined files": CLEAN.replace("u2", "\ufeff" + CLEAN.splitlines()[0] + "\nu2"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, how):
    assert contexts(tmp_path, SAVED[how]) == CONTEXTS


@pytest.mark.parametrize("title", ["", "Plans\n", "Plans;;\n", "Plans, by country\n", "Exported;1.3.2026\n"])
def test_a_header_that_names_an_attribute_is_found_under_a_title(tmp_path, title):
    found = contexts(tmp_path, f"{title}plan;country;seats\npro;DE;1\nfree;FR;2\n", {"country"})
    assert [context.attributes["country"] for context in found] == ["DE", "FR"]


def test_rows_know_the_line_on_which_they_start(tmp_path):
    (path := tmp_path / "t.csv").write_text('Title\n\nflag,note\na,"two\nlines"\n\nb,x\n')
    with open_table(path, ["flag"]) as table:
        assert list(table) == [(4, ["a", "two\nlines"]), (7, ["b", "x"])]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN.encode("cp1252"), ":2: this is not UTF-8 text"),
        ("targetingKey\nu\0\n", ":2: this is not text"),
        (b"PK\x03\x04....", "is a workbook"),
        ("targetingKey\na,b\n", ':2: the cell "b" is in a column that has no name'),
        ('targetingKey\na\n"b\nc\n', ":3: a quote is opened and never closed"),
        ('"targetingKey\n', ":1: a quote is opened and never closed"),
        ("targetingKey,age:integr\n", "Did you mean integer?"),
        ("targetingKey,a,A\n", "appears twice"),
        ("targetingKey,targeting_key\n", "could be the column targetingKey"),
        ("targetingKey,age:integer\nu,old\n", ':2: column age: "old" is not a whole number'),
        ("targetingKey\n" + "x" * 2_000_000, ":2: the line is longer than the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_read_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(SetupError) as refusal:
        contexts(tmp_path, content)
    assert cause in refusal.value.message


@pytest.mark.parametrize(
    ("read", "text", "delimiter", "number"),
    [
        (whole_number, "90,000", ",", 90000),
        (whole_number, "90.000", ";", 90000),
        (whole_number, "1\u202f234\u202f567", ";", 1234567),
        (whole_number, "12,34,567", ",", 1234567),
        (whole_number, "1'200.00", ";", 1200),
        (whole_number, "12.0", ",", 12),
        (real_number, "1.234", ",", 1.234),
        (real_number, "0,125", ";", 0.125),
        (real_number, "1.234,5", ";", 1234.5),
        (real_number, "\u22121,5E-3", ";", -0.0015),
    ],
)
def test_numbers_are_read_in_any_locale(read, text, delimiter, number):
    assert repr(read(text, delimiter)) == repr(number)


@pytest.mark.parametrize(
    ("read", "text", "delimiter", "cause"),
    [
        (whole_number, "1.500", ",", "could be 1500 or 1.5"),
        (real_number, "1,234", ",", "could be 1234 or 1.234"),
        (real_number, "1.234", ";", "could be 1234 or 1.234"),
        (whole_number, "1.23E+11", ",", "rounded by a spreadsheet"),
        (whole_number, "1,23,4", ",", "not a whole number"),
        (whole_number, "12,5", ";", "not a whole number"),
        (real_number, "nan", ",", "not a number"),
        (real_number, "1e999", ",", "not a number"),
    ],
)
def test_a_doubtful_number_is_never_guessed(read, text, delimiter, cause):
    with pytest.raises(ValueError, match=cause):
        read(text, delimiter)


def test_a_long_file_is_not_held_in_memory(tmp_path):
    (path := tmp_path / "t.csv").write_text("targetingKey\n" + "".join(f"user-{n:040}\n" for n in range(30_000)))
    tracemalloc.start()
    with open_table(path) as table:
        assert sum(1 for _ in table) == 30_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4
