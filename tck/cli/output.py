"""Results go to stdout or a file. Errors go to stderr."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import click

from tck.model.errors import SetupError
from tck.render.document import Document, printable


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def print_result(
    format: str, document: Callable[[], Document], data: Callable[[], Any], output: str | None = None
) -> None:
    """Print as "text", "markdown" or "json". Only the form that is asked for is built."""
    if format == "json":
        from tck.files.documents import to_json

        text = to_json(data())
    elif format == "markdown":
        from tck.render.markdown import to_markdown

        text = to_markdown(document())
    else:
        from tck.render.terminal import to_text

        on_terminal = output is None and sys.stdout.isatty()
        width = os.get_terminal_size(sys.stdout.fileno()).columns if on_terminal else None
        text = to_text(document(), colour=on_terminal and has_colour(sys.stdout), width=width)
    write_result(text, output)


def write_result(text: str, output: str | None = None) -> None:
    if output is None:
        sys.stdout.write(text)
        sys.stdout.flush()
    else:
        from tck.files.text import write_whole

        write_whole(Path(output), text)


def print_error(error: SetupError, subject: str | None = None) -> None:
    label = click.style("Error:", fg="red", bold=True)
    message = printable(f"{subject}: {error.message}" if subject else error.message)
    parts = [f"{label} {message}", error.detail and textwrap.indent(printable(error.detail.rstrip()), "    ")]
    click.echo(
        "\n".join(filter(None, [*parts, error.hint and printable(error.hint)])), err=True, color=has_colour(sys.stderr)
    )
