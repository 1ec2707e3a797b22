"""Markdown is read back with markdown-it, which has none of our code."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tck.output.document import Heading, Items, Line, Table, Verbatim, one_line, printable
from tck.output.markdown import to_markdown

from support.showing import HOSTILE

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
READER.normalizeLinkText = str
PIECES = [*"\\`*_[]()<>|~&#!@:.-+=$ \n\t1a", "```", "http://a.b/", "www.", "&lt;", "<b>", "a@b.c", "1. ", "\x1b", "%41"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(lambda t: one_line(t).strip())
BLOCKS = {
    "heading": (Heading, ["heading_open"]),
    "line": (Line, ["paragraph_open"]),
    "bad line": (lambda text: Line(text, "bad"), ["paragraph_open"]),
    "item": (lambda text: Items([text]), ["bullet_list_open", "list_item_open", "paragraph_open"]),
    "cell": (lambda text: Table([text], []), ["table_open", "thead_open", "tr_open", "th_open"]),
}


def inline_parts(markdown):
    return [child for token in READER.parse(markdown) for child in token.children or ()]


@pytest.mark.parametrize("kind", BLOCKS)
@given(TEXTS)
@example(HOSTILE)
@example("`@a`@b")
@example("http://a.b/%41")
def test_any_text_reads_back_as_that_text(kind, text):
    block, structure = BLOCKS[kind]
    markdown = to_markdown([block(text)])
    assert [token.type for token in READER.parse(markdown) if token.nesting == 1] == structure
    parts = inline_parts(markdown)
    assert "".join(part.content for part in parts) == one_line(text).strip()
    allowed = {
        "text",
        "code_inline",
        "link_open",
        "link_close",
        *["strong_open", "strong_close"] * (kind == "bad line"),
    }
    assert {part.type for part in parts} <= allowed
    assert all(part.attrs["href"].startswith("http://") for part in parts if part.type == "link_open")


@given(TEXTS)
def test_verbatim_text_cannot_leave_its_fence(text):
    [fence] = READER.parse(to_markdown([Verbatim(text)]))
    assert (fence.type, fence.content) == ("fence", printable(text) + "\n")


def test_a_web_address_is_a_link_to_itself():
    address = "https://example.org/7?a=1&b=_2_#c"
    parts = inline_parts(to_markdown([Line(f"See ({address}), not ftp://a.b or mailto:a@b.c.")]))
    assert [part.attrs["href"] for part in parts if part.type == "link_open"] == [address]


@pytest.mark.parametrize("start", ["http://a.b/", "ftp://a.b/", "www.a.b/", "xhttp://a.b/", "http://é.b/"])
def test_no_bare_link_is_left_for_github_to_swallow_an_escape_with(start):
    markdown = to_markdown([Line(f"{start}<img src=x>")]).replace("<http://a.b/>", "")
    assert "://" not in markdown.replace("\\://", "")
    assert "www." not in markdown


def test_a_tag_mentions_nobody():
    parts = inline_parts(to_markdown([Line("needs @events, @a/b.")]))
    assert [part.content for part in parts if part.type == "code_inline"] == ["@events", "@a/b"]
