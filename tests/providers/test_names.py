"""A provider's name is borrowed only if it is a placeholder, or belongs to a provider in another package."""

import pytest

from support.adoptions import outcomes, run_one
from support.drivers import tampered, target


@pytest.mark.parametrize(
    ("name", "purl", "outcome"),
    [
        ("Acme", "pkg:pypi/acme@1.0", "passed"),
        ("FeatureProvider", None, "failed"),
        ("OFREP Provider", "pkg:pypi/acme@1.0", "failed"),
        ("OFREP Provider", "pkg:pypi/openfeature-provider-ofrep@1.0", "passed"),
        ("InMemoryProvider", "pkg:maven/dev.openfeature/sdk@1.22.0", "passed"),
        ("InMemoryProvider", None, "passed"),
    ],
)
def test_a_name_is_held_against_the_providers_package(tmp_path, name, purl, outcome):
    change = f"""
    if op == "metadata":
        reply["result"]["result"] = {name!r}
    if op == "version":
        reply["result"] = {{"version": "1.0", "purl": {purl!r}}}
    """
    run = run_one(
        target(tmp_path, odd=tampered(tmp_path, change)), partial=True, only=["*/the-name-is-the-providers-*"]
    )
    assert list(outcomes(run).values()) == [outcome]
