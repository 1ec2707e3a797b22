"""schemas/ is what the models generate, but for the few that the outside world fixes."""

import json

import pytest
from jsonschema import Draft202012Validator

from tck.schemas.__main__ import MODELS, schema_of

from support import ROOT

WRITTEN_BY_HAND = {"envelope", "envelope-any", "driver-protocol"}


@pytest.mark.parametrize("name", MODELS)
def test_a_schema_is_current(name):
    stored = json.loads((ROOT / f"schemas/{name}.schema.json").read_text(encoding="utf-8"))
    assert stored == schema_of(MODELS[name]), "Run `make schemas`."
    Draft202012Validator.check_schema(stored)


def test_every_other_schema_is_fixed_from_outside():
    names = {path.name.removesuffix(".schema.json") for path in (ROOT / "schemas").glob("*.schema.json")}
    assert names - MODELS.keys() == WRITTEN_BY_HAND
