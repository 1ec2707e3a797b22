"""Prints results to stdout or a file, and everything else to stderr. It escapes GitHub's workflow commands."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

import click

from tck.files.documents import to_json
from tck.files.models import JsonOutput
from tck.files.outputs import write_whole
from tck.output.document import Document, inert, printable
from tck.output.errors import has_colour
from tck.output.markdown import to_markdown
from tck.output.terminal import to_text

_UNESCAPED = re.compile(r"(<script\b.*?</script>|<style\b.*?</style>)", re.DOTALL)
# How a file's checksum is written. Markdown's syntax is also that of HTML and XML.
_COMMENTS = {"json": None, "text": "{}", "markdown": "<!-- {} -->"}


def print_result(
    format: str, document: Callable[[], Document], data: Callable[[], JsonOutput], output: str | None = None
) -> None:
    """Prints a result as "text", "markdown" or "json". Only the form that is asked for is built."""
    if format == "json":
        text = to_json(data().to_json())
    elif format == "markdown":
        text = to_markdown(document())
    else:
        text = _as_text(document(), output)
    _write(text, output, _inert_json if format == "json" else inert, _COMMENTS[format])


def print_text(document: Document, output: str | None = None, max_width: int | None = None) -> None:
    """Prints a document as text. With `max_width` it wraps every line, also outside a terminal."""
    _write(_as_text(document, output, max_width), output, inert, _COMMENTS["text"])


def _as_text(document: Document, output: str | None, max_width: int | None = None) -> str:
    on_terminal = output is None and sys.stdout.isatty()
    width = os.get_terminal_size(sys.stdout.fileno()).columns if on_terminal else None
    width = min(width or max_width, max_width) if max_width else width
    return to_text(document, colour=on_terminal and has_colour(sys.stdout), width=width, wrap=bool(max_width))


def write_result(text: str, output: str | None = None) -> None:
    """Prints or writes a result that is already rendered: a JSON object, HTML, XML, Markdown or plain lines."""
    escaped = {"{": _inert_json, "<": _inert_markup}.get(text[:1], inert)
    _write(text, output, escaped, _COMMENTS["json" if text.startswith("{") else "markdown"])


def print_note(text: str) -> None:
    click.echo(inert(printable(text)), err=True)


def _write(text: str, output: str | None, escaped: Callable[[str], str], comment: str | None) -> None:
    if output is None:
        sys.stdout.write(escaped(text))
        sys.stdout.flush()
    else:
        write_whole(Path(output), text, comment)


def _inert_json(text: str) -> str:
    """Escapes workflow commands without changing the value. No line of JSON can start with "::"."""
    return text.replace("##[", "##\\u005b")


def _inert_markup(text: str) -> str:
    """Escapes workflow commands without changing the page. Our scripts hold untrusted text only as JSON."""
    return "".join(
        _inert_json(piece) if number % 2 else piece.replace("##[", "##&#91;").replace("::", "&#58;:")
        for number, piece in enumerate(_UNESCAPED.split(text))
    )
