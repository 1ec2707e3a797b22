"""Prints errors. It needs no library but click, so `tck` can start its workers' server before it imports the rest."""

from __future__ import annotations

import os
import sys
import textwrap
from typing import TextIO

import click

from tck.core.errors import SetupError
from tck.output.document import inert, printable


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def print_error(error: SetupError, about: str | None = None) -> None:
    label = click.style("Error:", fg="red", bold=True)
    message = printable(f"{about}: {error.message}" if about else error.message)
    parts = [f"{label} {message}", error.detail and textwrap.indent(printable(error.detail.rstrip()), "    ")]
    text = "\n".join(filter(None, [*parts, error.hint and printable(error.hint)]))
    click.echo(inert(text), err=True, color=has_colour(sys.stderr))
