"""Command-line options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def format_option(*formats: str) -> Callable[[Command], Command]:
    """Adds --format. The first format is the default."""
    return click.option("--format", type=click.Choice(formats), default=formats[0], help="How to print the result.")


def suggested_format_option(formats: Iterable[str]) -> Callable[[Command], Command]:
    """Adds --format without a default. The command then calls `format_of`."""
    help = "Default: what the suffix of -o suggests, or text."
    return click.option("--format", type=click.Choice(list(formats)), help=help)


def format_of(output: str | None, suffixes: Mapping[str, str]) -> str:
    """Returns the format that the output's suffix suggests. `suffixes` maps each format to its suffix."""
    return next((format for format, suffix in suffixes.items() if (output or "").lower().endswith(suffix)), "text")


def output_option(
    *, required: bool = False, help: str = "Write to FILE, not to stdout.", dir_okay: bool = False
) -> Callable[[Command], Command]:
    return click.option(
        "-o", "--output", type=click.Path(dir_okay=dir_okay), metavar="FILE", required=required, help=help
    )


def known_suites_option() -> Callable[[Command], Command]:
    """Adds --suite to a command that reads reports."""
    help = "A suite's folder to check reports against, beside the known releases. May be repeated."
    return click.option("--suite", "suites", multiple=True, type=click.Path(), metavar="DIR", help=help)


def results_option() -> Callable[[Command], Command]:
    help = "The stream, if it is not where the envelope says."
    return click.option("--results", type=click.Path(), metavar="FILE", help=help)


def allow_option() -> Callable[[Command], Command]:
    help = "A TOML list of the differences that you accept."
    return click.option("--allow", type=click.Path(), metavar="FILE", help=help)


def redact_option() -> Callable[[Command], Command]:
    return click.option("--redact", is_flag=True, help="Hide flag values too. Hidden values are never equal.")
