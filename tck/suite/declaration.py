"""Works out an adoption's declared capabilities from what the suite, the backend and the language can test."""

from __future__ import annotations

import os
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from tck.core.adoption import Adoption, with_changes
from tck.core.capabilities import DECLARABLE, OPT_IN, RESERVED, TAG_PATTERN, Need, Selection, as_source
from tck.core.declaration import Declaration
from tck.core.errors import AdoptionError, nearest, suggest

OPT_IN_REASONS = {tag: f"{why}, so it must be named outright" for tag, why in OPT_IN.items()}
BEYOND_THE_DRIVER = "each of its scenarios needs a feature that the driver lacks"
_BACKENDS_THAT_CAN = {
    Need.CHANGE: "InProcess(seed=…) or a Backend with change()",
    Need.OUTAGE: "InProcess(stop=…, start=…) or a Backend with both",
    Need.DEAD: "unavailable_provider=, or a backend that has ports or can stop",
    Need.FLAGS: "a backend that seeds the flags it is given",
    Need.FAULTS: "Embedded(), or a testbed with the optional fault calls",
    Need.FIELDS: "Embedded(), or a testbed with the optional fault calls",
    Need.MALFORMED: 'Embedded(), or a testbed with the addition "malformed"',
    Need.RECORDS: 'Embedded(), HttpStub(…), or a testbed with the addition "received"',
    Need.OVERTAKING: 'Embedded(), HttpStub(…), or a testbed with the addition "overtake"',
    Need.STREAMS: 'Embedded(), HttpStub(…), or a testbed with the addition "streams"',
}


@dataclass(frozen=True)
class DeclaredCapabilities:
    """The capabilities in force for a run.

    `left_out` says why `Capability.declarable()` or the declaration file did not include a tag. `dormant` tags were
    named, but no scenario of the run carries them. The file says nothing of the `unmentioned` ones.
    """

    declared: frozenset[str]
    left_out: Mapping[str, str]
    inexpressible: Mapping[str, str]
    dormant: tuple[str, ...]
    unmentioned: tuple[str, ...] = ()


def file_of(adoption: Adoption) -> Path | None:
    """Returns the path of the declaration file, from the working folder."""
    return None if adoption.declaration is None else Path(os.path.relpath(adoption.folder / adoption.declaration))


def declaration_of(adoption: Adoption) -> Declaration:
    """Reads the adoption's file. Without one, the declaration has its arguments."""
    if file := file_of(adoption):
        # It loads pydantic, which a run's other workers and an adoption without a file do without.
        from tck.suite.declaration_file import read_declaration  # noqa: PLC0415

        return read_declaration(file)
    return Declaration(tuple(sorted(map(str, adoption.capabilities))), deviations=tuple(adoption.known_deviations))


def with_its_file(adoption: Adoption, declaration: Declaration | None = None) -> Adoption:
    """Returns the adoption with the capabilities and deviations of its file, if it has one that is not yet read."""
    if adoption.declaration is None or adoption.reasons is not None:
        return adoption
    given = declaration or declaration_of(adoption)
    return with_changes(
        adoption,
        capabilities=frozenset(given.capabilities),
        known_deviations=given.deviations,
        reasons={**given.absent, **given.declined},
    )


def settle(
    adoption: Adoption,
    tags: Set[str],
    abilities: Set[Need],
    inexpressible: Mapping[str, str],
    unaskable: Set[str] = frozenset(),
) -> DeclaredCapabilities:
    """Resolves the declaration for scenarios that carry `tags`. An AdoptionError gives the corrected line.

    The driver can put no scenario of an `unaskable` capability, so one is declared only if it is named.
    """
    given = adoption.capabilities
    selection = given if isinstance(given, Selection) else None
    named = selection.named if selection is not None else frozenset(given)
    known = DECLARABLE.keys() | tags
    _refuse_unknown(adoption, named, known)

    withheld = {d.capability for d in adoption.known_deviations if d.capability and not d.scenarios}
    undeclarable = {
        tag: reason for tag in known if (reason := _why_not_declarable(tag, abilities, inexpressible, withheld))
    }
    if refused := sorted(named & undeclarable.keys()):
        dropped = {*refused, *(tag for tag in named if _requires(tag) in refused)}
        needs = {DECLARABLE[tag].need for tag in refused if tag in DECLARABLE} - abilities
        advice = "".join(f"To {need.value}, it takes {_BACKENDS_THAT_CAN[need]}.\n" for need in Need if need in needs)
        problems = (f"{adoption.name}: {tag} cannot be declared: {undeclarable[tag]}." for tag in refused)
        raise AdoptionError("\n".join(problems), advice + _declare_instead(adoption, _changed(given, drop=dropped)))

    declared, left_out = set(named), {}
    if selection is not None:
        offered = known - named - selection.excluded
        left_out = {tag: OPT_IN_REASONS[tag] for tag in offered & OPT_IN.keys()}
        left_out |= dict.fromkeys(offered & unaskable, BEYOND_THE_DRIVER)
        left_out |= {tag: undeclarable[tag] for tag in offered & undeclarable.keys()}
        left_out |= dict.fromkeys(offered - DECLARABLE.keys(), "it is new to this tool, so it must be named outright")
        declared |= offered - left_out.keys()
        for tag in declared - named:
            if (required := _requires(tag)) and required not in declared:
                declared.remove(tag)
                left_out[tag] = f"its scenarios also carry {required}"

    if lacking := {tag: required for tag in sorted(named) if (required := _requires(tag)) and required not in declared}:
        problems = (
            f"{adoption.name}: the scenarios of {a} also carry {b}, which is not declared." for a, b in lacking.items()
        )
        raise AdoptionError("\n".join(problems), _declare_instead(adoption, _changed(given, add=set(lacking.values()))))
    unmentioned = []
    if adoption.reasons is not None:
        for tag in sorted(tags - declared):
            if (required := _requires(tag)) and required not in declared:
                left_out[tag] = f"its scenarios also carry {required}"
            if reason := undeclarable.get(tag) or adoption.reasons.get(tag) or OPT_IN_REASONS.get(tag):
                left_out[tag] = reason
            elif tag in unaskable:
                left_out[tag] = BEYOND_THE_DRIVER
            elif tag not in left_out:
                left_out[tag] = "the declaration file does not mention it"
                unmentioned.append(tag)
    return DeclaredCapabilities(
        frozenset(declared & tags),
        {tag: left_out[tag] for tag in sorted(left_out) if tag in tags and tag not in inexpressible},
        dict(inexpressible),
        tuple(sorted(named - tags - OPT_IN.keys())),
        tuple(unmentioned),
    )


def _requires(tag: str) -> str | None:
    return DECLARABLE[tag].requires if tag in DECLARABLE else None


def _why_not_declarable(
    tag: str, abilities: Set[Need], inexpressible: Mapping[str, str], withheld: Set[str]
) -> str | None:
    if tag in inexpressible:
        return inexpressible[tag]
    if tag in withheld:
        return "a known deviation withholds it (one that names a capability and no scenarios)"
    if not TAG_PATTERN.fullmatch(tag):
        return "a report cannot hold a tag that is not made of a-z, 0-9 and hyphens"
    need = DECLARABLE[tag].need if tag in DECLARABLE else None
    return f"the backend cannot {need.value}" if need and need not in abilities else None


def _refuse_unknown(adoption: Adoption, named: Set[str], known: Set[str]) -> None:
    given = adoption.capabilities
    excluded = given.excluded - RESERVED if isinstance(given, Selection) else frozenset()
    deviating = {d.capability for d in adoption.known_deviations if d.capability}
    unknown = sorted({*named, *excluded, *deviating} - known)
    if not unknown:
        return

    def corrected(tags: Set[str]) -> set[str]:
        return {near for tag in tags if (near := nearest(tag, known))} | (set(tags) & set(known))

    problems = (f"{adoption.name}: {tag} is not a capability.{suggest(tag, known)}" for tag in unknown)
    fixed = Selection(corrected(excluded), corrected(named)) if isinstance(given, Selection) else corrected(named)
    raise AdoptionError("\n".join(problems), _declare_instead(adoption, fixed) if {*named, *excluded} - known else None)


def _changed(given: object, *, add: Set[str] = frozenset(), drop: Set[str] = frozenset()) -> Set[str]:
    if isinstance(given, Selection):
        return Selection(given.excluded - add, given.named - drop)
    assert isinstance(given, frozenset)
    return (given | add) - drop


def _declare_instead(adoption: Adoption, tags: Set[str]) -> str:
    if file := file_of(adoption):
        return f"Correct the capabilities in {file}."
    return f"Declare this instead:\n    capabilities={as_source(tags)},"
