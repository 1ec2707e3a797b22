"""Options that several commands share. Like the commands, this imports nothing but click."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def format_option(*formats: str) -> Callable[[Command], Command]:
    """The first format is the default."""
    return click.option("--format", type=click.Choice(formats), default=formats[0], help="How to print the result.")


def output_option(
    *, required: bool = False, help: str = "Write to FILE, not to stdout."
) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=click.Path(dir_okay=False), metavar="FILE", required=required, help=help)


def known_suites_option() -> Callable[[Command], Command]:
    """For every command that reads reports."""
    help = "A suite's folder to check reports against, beside the known releases. May be repeated."
    return click.option("--suite", "suites", multiple=True, type=click.Path(), metavar="DIR", help=help)
