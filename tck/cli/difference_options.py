"""Options that compare, capture and equivalence share."""

from __future__ import annotations

import click

allow_option = click.option(
    "--allow", type=click.Path(), metavar="FILE", help="A TOML list of the differences that you accept."
)
fixtures_option = click.option(
    "--fixtures", required=True, type=click.Path(), metavar="DIR", help="A folder of fixtures, or one fixture."
)
redact_option = click.option("--redact", is_flag=True, help="Hide flag values too. Hidden values are never equal.")
