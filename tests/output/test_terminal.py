import pytest

from tck.output.document import Table
from tck.output.terminal import to_text

TABLE = Table(["", "one", "two"], [["@configuration-change", "2 failed, 1 known deviation", "19 passed, 3 declined"]])


def test_a_narrow_terminal_breaks_cells_between_words():
    text = to_text([TABLE], width=48)
    assert max(map(len, text.splitlines())) <= 48
    assert sorted(text.split()) == sorted(" ".join([*TABLE.header, *TABLE.rows[0]]).split())


@pytest.mark.parametrize("width", [20, 43, 44, 72, 73])
def test_no_width_loses_a_character(width):
    assert sorted("".join(to_text([TABLE], width=width).split())) == sorted("".join(to_text([TABLE]).split()))
