"""A small change to a rule is found from the flag file alone, by the real command on flagd's provider."""

import json
import logging
import os
from collections import Counter
from itertools import cycle
from random import Random

import pytest

from support import tck, write
from support.random_rules import alters_meaning, flag_with, mutated, operations, rule, users

STACKS = """
    from openfeature.contrib.provider.flagd import FlagdProvider
    from openfeature.contrib.provider.flagd.config import ResolverType
    from tck import Adoption
    from tck.backends import Unmanaged

    def reading(name):
        options = {"resolver_type": ResolverType.FILE, "offline_flag_source_path": f"{name}.json", "deadline_ms": 20000}
        return Adoption(name, Unmanaged(), lambda endpoint: FlagdProvider(**options))

    old, new = reading("old"), reading("new")
"""
# To measure with other numbers: MUTATIONS=seed,changes,users pytest -s
SEED, CHANGES, USERS = map(int, os.environ.get("MUTATIONS", "1,150,1000").split(","))
UNCHANGED = 10


def with_shared_evaluator(logic, name):
    """Moves the rule's first condition to an evaluator."""
    return {"if": [{"$ref": name}, *logic["if"][1:]]}, {name: logic["if"][0]}


@pytest.mark.timeout(900)
def test_at_least_98_in_100_changes_of_meaning_are_found(tmp_path, caplog):
    caplog.set_level(logging.CRITICAL, "openfeature.contrib")
    random = Random(SEED)
    population = list(users(random, USERS))
    files = {name: {"flags": {}, "$evaluators": {}} for name in ("old", "new")}
    kinds, wanted = {}, cycle(["operator", "bound", "member", "operator", "bound", "member", "weight"])
    for number in range(CHANGES + UNCHANGED):
        key, kind = f"flag-{number}", next(wanted)
        logic = changed = rule(random)
        while number < CHANGES and not (
            (changed := mutated(random, logic, kind)) and alters_meaning(key, logic, changed, population)
        ):
            logic = rule(random)
        kinds[key] = kind if number < CHANGES else None
        for file, version in zip(files.values(), (logic, changed), strict=True):
            version, evaluators = with_shared_evaluator(version, key) if number % 4 == 0 else (version, {})
            file["flags"][key] = flag_with(version)
            file["$evaluators"] |= evaluators
    assert {"and", "or", "!", "$ref", "fractional", "sem_ver"} <= {n for op in operations(files["old"]) for n in op}
    for name, file in files.items():
        write(tmp_path / f"{name}.json", json.dumps(file))
    write(tmp_path / "stacks.py", STACKS)

    arguments = ("stacks.py", "--flags", "old.json", "--values-only", "--format", "json")
    result = tck("equivalence", *arguments, cwd=tmp_path).json
    found = {cause["flag"] for cause in result["causes"] if cause["changesValue"]}
    missed = {key: kind for key, kind in kinds.items() if kind and key not in found}
    gaps = [f["flag"] for f in result["verdicts"][0]["coverage"] for b in f["branches"] if b["status"] == "gap"]
    print(f"Found {len(found)} of {CHANGES} {Counter(kinds.values())}. Missed: {missed}. Gaps: {gaps}")
    assert [key for key in found if not kinds[key]] == []
    assert len(missed) <= 0.02 * CHANGES, missed
