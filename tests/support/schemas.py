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


def holds_all_of(new, old):
    """Whether JSON has all that an older output had. It may have gained members."""
    if isinstance(old, dict):
        return all(name in new and holds_all_of(new[name], member) for name, member in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old
