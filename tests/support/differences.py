"""For the tests of compare, capture and equivalence."""

import json
import tomllib

from support import write
from support.schemas import conforming


def kinds(findings):
    """Of all but the set-up's."""
    return [(finding.category, finding.type) for finding in findings if finding.category != "setup"]


def pasted(path, offered):
    """An allow list made of what the output offers, as a user would make it."""
    text = offered.replace('rationale = ""', 'rationale = "looked at it"')
    conforming(tomllib.loads(text), "allow-list")
    return write(path, text)


def flag(value, **members):
    return {"state": "ENABLED", "variants": {"only": value}, "defaultVariant": "only", **members}


def case(id, key=None, type="string", default="fallback", **members):
    return {"id": id, "flag": key or id, "type": type, "default": default, **members}


def fixture(folder, name="fixture", **document):
    write(folder / f"{name}.json", json.dumps(document))
    return folder
