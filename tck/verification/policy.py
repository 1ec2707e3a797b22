"""Reads and validates a consumer's policy."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from packageurl import PackageURL
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tck.core.errors import SetupError, suggest
from tck.core.harm import HARM_MEANINGS, Harm
from tck.core.values import show
from tck.files.documents import read_toml
from tck.files.models import StrictModel, refuse_unknown_version, validated
from tck.report.envelope import Language
from tck.suite.requirements import Level
from tck.suite.slices import Slice, parse_slice

_SMALLEST = 'The smallest policy is:\n    version = 2\n    [[rule]]\n    slice = "mandatory"\n    max_harm = "signal"'
_LEVELS = frozenset(Level) - {Level.UNKNOWN}
_PLAIN_RELEASE = re.compile(r"v?\d+(\.\d+)*", re.ASCII)


def _one_of(words: Iterable[object], what: str) -> BeforeValidator:
    known = list(map(str, words))

    def check(word: Any) -> Any:
        if word not in known:
            cause = f"there is no {what} {show(word, 40)}.{suggest(str(word), known)}"
            raise ValueError(f"{cause} The {what}s are {', '.join(known)}")
        return word

    return BeforeValidator(check)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text.strip()


def _a_day(given: Any) -> Any:
    if type(given) is not date:
        raise ValueError("write a date such as 2030-01-31, without quotes or a time")
    return given


_Text = Annotated[str, AfterValidator(_not_blank)]
_Harm = Annotated[Literal["wrong-value", "crash", "fallback", "resource", "signal"], _one_of(HARM_MEANINGS, "harm")]
_Language = Annotated[Language, _one_of(get_args(Language), "language")]
_Level = Annotated[Literal["must", "should", "quality"], _one_of(list(Level)[:-1], "level")]


class RuleEntry(StrictModel):
    slice: str | None = Field(None, description="The scenarios that it covers. Give this, all_of or any_of.")
    all_of: list[str] | None = Field(None, min_length=1, description="Slices that must each meet it. Version 2.")
    any_of: list[str] | None = Field(None, min_length=1, description="Slices of which one must meet it. Version 2.")
    max_harm: _Harm | None = Field(None, description="The worst that it tolerates. Without it, no failure is.")
    tolerated_levels: list[_Level] | None = Field(
        None, min_length=1, description="The levels at which it tolerates that harm. Default: all."
    )

    @model_validator(mode="after")
    def _has_one_subject(self) -> RuleEntry:
        if (count := sum(given is not None for given in (self.slice, self.all_of, self.any_of))) != 1:
            raise ValueError("give only one of slice, all_of and any_of" if count else "slice is missing")
        return self

    @model_validator(mode="after")
    def _has_a_harm_for_its_levels(self) -> RuleEntry:
        if self.tolerated_levels and not self.max_harm:
            raise ValueError("tolerated_levels needs a max_harm, since no failure is tolerated without one")
        return self


class WaiverEntry(StrictModel):
    scenarios: list[_Text] = Field(min_length=1, description="Ids, globs, or the ids of outlines and files.")
    reason: _Text
    until: Annotated[date, BeforeValidator(_a_day), Field(description="Its last day, in UTC.")]
    max_harm: _Harm | None = Field(
        None, description="The worst that it excuses. Without it, all but a hang or a crash; in version 1, those too."
    )
    package: _Text | None = Field(None, description="A package URL. Default: every provider.")
    configuration: _Text | None = Field(None, description="A report's name, or a glob. Default: every one.")


class PackageEntry(StrictModel):
    url: _Text = Field(description="A package URL. If it has a version, only that one is accepted.")
    versions: _Text | None = Field(None, description='A range, such as ">=0.6, <1".')
    required: bool = Field(False, description="Whether the policy fails if none of the reports is of this package.")


class PolicyFile(StrictModel):
    """A policy for `tck verify`, once its TOML is parsed."""

    version: Literal[1, 2] = 1
    suites: list[_Text] | None = Field(None, min_length=1, description="Names or revisions. Default: full.")
    languages: list[_Language] | None = Field(None, min_length=1, description="Default: any.")
    max_age_days: int | None = Field(None, ge=0, description="Whole days since the run, in UTC. Default: any age.")
    package: list[PackageEntry] | None = Field(None, min_length=1, description="Default: any, or none.")
    rule: list[RuleEntry] = Field(min_length=1)
    waiver: list[WaiverEntry] = Field([])


@dataclass(frozen=True)
class PolicyRule:
    """The failures that a slice may have. `levels` is None if it tolerates `max_harm` at every level.

    The rule is also met if one of `alternatives` meets it in the slice's place.
    """

    slice: Slice
    max_harm: Harm | None
    levels: frozenset[Level] | None
    alternatives: tuple[Slice, ...] = ()
    # Its place among the file's rules, from 1.
    number: int = 1

    @property
    def slices(self) -> tuple[Slice, ...]:
        return (self.slice, *self.alternatives)


@dataclass(frozen=True)
class PackageRange:
    """Some versions of one package, or all."""

    url: PackageURL
    versions: SpecifierSet | None = None
    is_required: bool = False

    def __str__(self) -> str:
        return f"{self.url.to_string()} {self.versions or ''}".rstrip()

    def is_of(self, package: PackageURL) -> bool:
        return self.url[:3] == package[:3]

    def admits(self, package: PackageURL) -> bool | None:
        """Whether the package is in the range. None if its version is missing, or has a suffix that we cannot order."""
        if not self.is_of(package) or not (self.url.version or self.versions):
            return self.is_of(package)
        if not package.version or not self.versions:
            return package.version == self.url.version if package.version else None
        if package.type != "pypi" and not _PLAIN_RELEASE.fullmatch(package.version):
            return None
        try:
            return self.versions.contains(Version(package.version), prereleases=bool(self.versions.prereleases))
        except (InvalidVersion, ValueError):
            return None


@dataclass(frozen=True)
class Waiver:
    """Excuses some failures until a date. `number` counts the file's waivers from 1."""

    number: int
    scenarios: tuple[str, ...]
    reason: str
    until: str
    has_ended: bool
    max_harm: Harm | None
    may_excuse_crashes: bool
    package: PackageRange | None
    configuration: str | None


@dataclass(frozen=True)
class Policy:
    """A policy as of one day. Empty `packages` or `languages` accept any."""

    rules: tuple[PolicyRule, ...]
    waivers: tuple[Waiver, ...] = ()
    packages: tuple[PackageRange, ...] = ()
    suites: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    max_age_days: int | None = None
    today: date = date.max

    @property
    def accepted_suites(self) -> tuple[str, ...]:
        return self.suites or ("full",)


def read_policy(path: Path, today: date, tags: Collection[str] = ()) -> Policy:
    """Reads the policy as of `today`. `tags` are those of the known suites besides ours."""
    document = read_toml(path)
    refuse_unknown_version(document, path, latest=2)
    for name in ("rule", "waiver", "package"):
        entries = document.get(name, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise SetupError(f"{path}: each {name} begins with [[{name}]], in double brackets.")
        for key in (key for key in ("version", "suites", "languages", "max_age_days") for it in entries if key in it):
            if (name, key) != ("package", "version"):  # That is a misspelling of versions.
                raise SetupError(f"{path}: {key} stands inside a {name}.", "Move it above the first [[…]].")
    if not document.get("rule") and document.keys() <= PolicyFile.model_fields.keys():
        raise SetupError(f"{path} has no rule, so it would accept anything.", _SMALLEST)
    file = validated(PolicyFile, document, path)
    return Policy(
        tuple(
            rule
            for n, entry in enumerate(file.rule, 1)
            for rule in _rules(entry, n, file.version, tags, f"{path}: rule #{n}")
        ),
        tuple(_waiver(entry, n, file.version, today, f"{path}: waiver #{n}") for n, entry in enumerate(file.waiver, 1)),
        tuple(
            replace(_range(p.url, p.versions, f"{path}: package #{n}"), is_required=p.required)
            for n, p in enumerate(file.package or (), 1)
        ),
        tuple(file.suites or ()),
        tuple(file.languages or ()),
        file.max_age_days,
        today,
    )


def parse_purl(text: str | None) -> PackageURL | None:
    try:
        url = PackageURL.from_string(text or "")
    except ValueError:
        return None
    # The library leaves a dot in the name, which PyPI takes for a hyphen.
    return url._replace(name=re.sub(r"[-.]+", "-", url.name)) if url.type == "pypi" else url


def _rules(entry: RuleEntry, number: int, version: int, tags: Collection[str], place: str) -> list[PolicyRule]:
    """Returns one rule, or one for each slice of `all_of`. In version 1, `@a or @b` demands both."""
    if version == 1 and entry.slice is None:
        raise SetupError(f"{place}: all_of and any_of need version 2.", "Write version = 2 at the top of the file.")
    slices = [parse_slice(text, tags, place) for text in entry.all_of or entry.any_of or [entry.slice or ""]]
    for slice in slices if version > 1 else ():
        if slice.alternatives:
            listed = json.dumps(slice.alternatives)
            raise SetupError(
                f"{place}: {show(slice.text, 200)} could demand each side of its `or`, or only one.",
                f"List them, as in all_of = {listed} or any_of = {listed}. Version 1 meant all_of.",
            )
    levels = frozenset(map(Level, entry.tolerated_levels or _LEVELS))
    tolerated = Harm(entry.max_harm) if entry.max_harm else None, None if levels == _LEVELS else levels
    if entry.any_of:
        return [PolicyRule(slices[0], *tolerated, tuple(slices[1:]), number)]
    # Scenarios that need several of the capabilities are covered too.
    together = frozenset().union(*(slice.wanted for slice in slices))
    return [PolicyRule(replace(slice, beside=together - slice.wanted), *tolerated, (), number) for slice in slices]


def _waiver(entry: WaiverEntry, number: int, version: int, today: date, place: str) -> Waiver:
    return Waiver(
        number,
        tuple(entry.scenarios),
        entry.reason,
        entry.until.isoformat(),
        entry.until < today,
        Harm(entry.max_harm) if entry.max_harm else None,
        version == 1 or entry.max_harm is not None,
        _range(entry.package, None, place) if entry.package else None,
        entry.configuration,
    )


def _range(text: str, versions: str | None, place: str) -> PackageRange:
    if (url := parse_purl(text)) is None or url.qualifiers or url.subpath:
        hint = "Write it as pkg:pypi/acme or pkg:npm/@acme/provider. `tck show` prints a report's."
        raise SetupError(f"{place}: {show(text)} is not the URL of a package.", hint)
    if versions and url.version:
        raise SetupError(f"{place}: its url has a version, so it cannot have versions too.")
    try:
        specifiers = SpecifierSet(versions) if versions else None
    except InvalidSpecifier:
        specifiers = None
    if versions and not specifiers:
        raise SetupError(f"{place}: {show(versions)} is not a range of versions.", 'Write it as ">=0.6, <1".')
    return PackageRange(url, specifiers)
