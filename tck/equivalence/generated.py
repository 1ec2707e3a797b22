"""Builds a fixture from a flag file alone: contexts generated from its rules, and optionally a user's own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from tck.core.answers import FlagQuestion
from tck.core.errors import SetupError
from tck.core.values import FlagType, type_of
from tck.equivalence.building import CaseBuilder, Room, digest_of
from tck.equivalence.cases import Fixture, FixtureCase
from tck.equivalence.users import ColumnMapping, ContextFile, Expected, refuse_unused
from tck.files.documents import read_flags
from tck.rules.branches import FlagRule
from tck.rules.contexts import contexts_for

NAME = "generated"
_CODE_DEFAULT = "code default"


def generated_fixture(
    path: Path, contexts: Sequence[Path] = (), mappings: Sequence[ColumnMapping] = (), room: Room | None = None
) -> Fixture:
    if not (flags := read_flags(path)):
        raise SetupError(f"{path} has no flags, so nothing can be compared.")
    builder = CaseBuilder(path, flags, room or Room())
    cases: dict[str, FixtureCase] = {}
    questions = [_question(rule, rule.flag.default_variant) for rule in builder.rules.values()]
    files = [ContextFile(file, builder.paths, mappings, _types_in(builder.rules.values())) for file in contexts]
    for file in files:
        for case in builder.crossed(questions, file, file.path.name):
            flag = flags[case.flag]
            cases.setdefault(case.id, case._replace(expects_default=not flag.enabled or flag.default_variant is None))
    refuse_unused(mappings, files)
    shared: dict[str, dict[str, Any]] = {}
    for rule in builder.rules.values():
        generated = list(_cases(rule, builder, shared))
        builder.make_room(len(generated))
        cases |= {case.id: case for case in generated}
    # A file that was added to reach one branch need not give every attribute.
    lacking = [{one.attribute for one in builder.missing if one.file == file.name} for file in contexts]
    missing = [one for one in builder.missing if all(one.attribute in names for names in lacking)]
    return Fixture(NAME, flags, [cases[id] for id in sorted(cases)], builder.rules, missing)


def _cases(rule: FlagRule, builder: CaseBuilder, shared: dict[str, dict[str, Any]]) -> Iterator[FixtureCase]:
    """`shared` holds the contexts by their digests, so that equal ones of different flags are one object."""
    questions: dict[str | None, tuple[FlagQuestion, str]] = {}
    for number, (context, kind, outcomes) in enumerate(contexts_for(rule)):
        # The subjects of a split take turns, so that each bucket is also asked for with the other boolean.
        expected = outcomes[number % len(outcomes)].variant if outcomes else rule.flag.default_variant
        if expected not in questions:
            questions[expected] = (question := _question(rule, expected)), builder.digest(question)
        question, digest = questions[expected]
        key = digest_of(context)
        # Ids are published, so one has no digest of a context that may hold an address from the rule.
        name = f"address-{number}" if rule.addresses and "@" in repr(context) else key
        is_certain = bool(outcomes) and all(
            one.variant is not None and one.is_defined and not any(test.is_opaque for test, _ in one.truths)
            for one in outcomes
        )
        may_fail = not is_certain or kind != "ordinary"
        context = shared.setdefault(key, context)
        yield FixtureCase(f"{rule.flag.key}/{name}", question, context, digest + key, may_fail, None, kind)


def _question(rule: FlagRule, expected: str | None) -> FlagQuestion:
    """Asks with a code default that differs from the expected variant, so that serving the default shows."""
    flag, values = rule.flag, list(rule.variants.values())
    if flag.type == "boolean":
        return FlagQuestion(flag.key, flag.type, rule.variants.get(expected or "") is False)
    candidates = (
        {"string": _CODE_DEFAULT + "!" * n, "integer": -1 - n, "float": -1.5 - n, "object": {_CODE_DEFAULT: f"{n}"}}
        for n in count()
    )
    return FlagQuestion(flag.key, flag.type, next(one[flag.type] for one in candidates if one[flag.type] not in values))


def _types_in(rules: Iterable[FlagRule]) -> dict[str, Expected]:
    """Finds the attributes that the rules compare only with numbers, or only with booleans."""
    found: dict[str, set[FlagType | None]] = defaultdict(set)
    for shape in (test.shape for rule in rules for test in rule.tests if test.shape):
        if shape.kind == "truthy":
            found[shape.attribute].add(None)
        elif shape.kind in ("equal", "order", "member"):
            found[shape.attribute].update(map(type_of, filter(lambda value: value is not None, shape.constants)))
        else:
            found[shape.attribute].add("string")
    types: dict[str, Expected] = {}
    for attribute, seen in found.items():
        if seen <= {"boolean", None}:
            types[attribute] = "boolean" if "boolean" in seen else "switch"
        elif seen <= {"integer", "float", None}:
            types[attribute] = "number"
    return types
