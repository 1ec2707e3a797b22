"""Our own JSON Schemas."""

import functools
import json

from jsonschema import Draft202012Validator

from support import ROOT


@functools.cache
def validator(name):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text(encoding="utf-8"))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def conforming(document, name):
    document = json.loads(json.dumps(document))
    validator(name).validate(document)
    return document
