"""Loads a suite's feature files and flags, and looks its revision up in the ledger."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tck.core.capabilities import DECLARABLE, RESERVED, TAG_PATTERN, Selection
from tck.core.errors import SetupError, suggest
from tck.core.flags import FlagSet
from tck.files.documents import (
    CANONICAL_FLAGS,
    EXTENDED_FLAGS,
    FEATURES,
    canonical_flags,
    extended_flags,
    read_flags,
    read_json,
)
from tck.files.text import HOW_TO_HIDE, decode, files_in, is_misnamed, normalised, read_bytes
from tck.suite.compiling import parse_features
from tck.suite.ledger import OFFICIAL, Release, is_release_name, releases
from tck.suite.mistakes import Mistake, mistakes_in
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import EXTENSIONS, ORIGINS, Scenario, digest

OUR_SUITES = {"core": ("core",), "full": ("core", "extended")}
# In a suite's folder. Only our exports have the last two.
FLAG_FILE = "flags/canonical-flags.json"
EXTRA_FLAG_FILE = "flags/extended-flags.json"
REVISION_FILE = "revision.json"

_HOW_TO_NAME = f"Give core, full, or a folder with gherkin/*.feature and {FLAG_FILE}: the spec's root, or its assets."
_ASSETS_IN_SPEC = "specification/assets/provider-tck"
_MAX_LISTED = 10  # Enough to start fixing. `tck suite check` lists more.
_OTHER_SUFFIXES = (".features", ".feature.txt", ".feature.md", ".gherkin")
_GHERKIN = re.compile(r"^\ufeff?[ \t]*(Feature:|Scenario( Outline)?:|# *language *:)", re.MULTILINE)


class _Source(NamedTuple):
    text: str
    uri: str
    path: Path


def source_hash(text: str) -> str:
    return hashlib.sha256(normalised(text).encode("utf-8", "surrogatepass")).hexdigest()


@dataclass(frozen=True)
class Suite:
    """A loaded suite. `flags` are seeded for every scenario, and each of `extra_flags` for those that mention it.

    `folders` hold the feature files of a suite that is not installed with this tool.
    """

    release: Release
    files: tuple[FeatureFile, ...]
    flags: FlagSet
    extra_flags: FlagSet
    flag_files: tuple[Path, ...]
    folders: tuple[Path, ...] = ()

    @property
    def name(self) -> str:
        return self.release.suite

    @property
    def revision(self) -> str:
        return self.release.revisions[0]

    @property
    def is_ours(self) -> bool:
        """Whether it is installed with this tool. An export is not, since it may be of another release."""
        return not self.folders

    @functools.cached_property
    def scenarios(self) -> list[Scenario]:
        return [scenario for file in self.files for scenario in file.scenarios]

    @functools.cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(tag for scenario in self.scenarios for tag in scenario.tags)

    @property
    def every_capability(self) -> Selection:
        """Every capability that can be declared, including this suite's tags that are new to the tool."""
        return Selection(named=filter(TAG_PATTERN.fullmatch, self.tags - DECLARABLE.keys() - RESERVED))

    @property
    def flags_digest(self) -> str:
        return _digest_of_flags(self.flags.with_flags(self.extra_flags.values()))[:16]

    def flags_for(self, scenario: Scenario) -> FlagSet:
        extra = [self.extra_flags[key] for key in scenario.mentioned(self.extra_flags)]
        return self.flags.with_flags(extra) if extra else self.flags


def load_suite(name: str) -> Suite:
    """Loads `core`, `full`, a folder in the official layout, or an export."""
    return _our_suite(name) if name in OUR_SUITES else _folder_suite(Path(name), *_read_folder(Path(name)))


def readings_of(name: str) -> list[tuple[Release, tuple[FeatureFile, ...], Suite | None]]:
    """Lists the releases that a report on this suite may claim, each with its parsed files if needed, and its flags.

    Other tools, and our first release, run only the gherkin folder of an export. The flags come as a suite without
    files, or as None for a newer export whose flags this tool does not understand.
    """
    if name in OUR_SUITES:
        suite = _our_suite(name)
        return [(suite.release, suite.files, replace(suite, files=()))]
    folder, gherkin, extended = _read_folder(Path(name))
    try:
        suite = _folder_suite(Path(name), folder, gherkin, extended)
        release, files, flags = suite.release, suite.files, replace(suite, files=())
    except SetupError:
        if not (export := _export_in(folder, gherkin, extended)):
            raise
        release, files, flags = *export, None
    readings = [(release, files, flags)]
    with contextlib.suppress(SetupError):
        if (of_gherkin := _folder_release(gherkin, read_flags(folder / FLAG_FILE))) != release:
            readings.append((of_gherkin, (), flags))
    return readings


def is_meant_as_a_suite(folder: Path) -> bool:
    return _assets_in(folder) is not None or _is_the_spec(folder)


def _is_the_spec(folder: Path) -> bool:
    return (folder / "specification").is_dir()


def load_extensions(folder: Path, suite: Suite) -> tuple[FeatureFile, ...]:
    if not folder.is_dir():
        raise SetupError(f"The extensions folder {folder} does not exist.", "The path starts at the adoption's file.")
    files = parse_features(_sources_in(folder, EXTENSIONS))
    if not any(file.scenarios for file in files):
        causes = "\n".join(_what_would_not_run(files, [folder])) or None
        hint = "Add a .feature file, or drop extensions=."
        raise SetupError(f"The extensions folder {folder} has no scenario.", hint, causes)
    suite_names = {file.uri.rpartition("/")[2].lower(): file.uri for file in suite.files}
    for file in files:
        _, *folders, name = file.uri.lower().split("/")
        # Other tools tell a suite's scenarios from an adopter's by these names alone.
        if taken := [part for part in folders if part in ORIGINS and part != EXTENSIONS]:
            raise SetupError(f"{file.path} would shadow the suite's files in {taken[0]}/.", "Rename that folder.")
        if name in suite_names:
            raise SetupError(f"{file.path} would shadow the suite's {suite_names[name]}.", "Rename the file.")
    return files


def misnamed_files(*folders: Path | None) -> Iterator[tuple[Path, Mistake]]:
    """Finds files that look like Gherkin, but would not be read because of their suffix."""
    message = f"this file would not be read, since its name does not end in .feature. {HOW_TO_HIDE}"
    for path in (path for folder in folders if folder for path in files_in(folder)):
        if not _is_feature(path) and is_misnamed(path, _OTHER_SUFFIXES, _GHERKIN):
            yield path, Mistake("unread-file", 1, message)


def refuse_what_would_not_run(
    suite: Suite,
    extensions: Sequence[FeatureFile],
    extensions_folder: Path | None,
    is_defined: Callable[[str], bool],
) -> None:
    """Raises SetupError for lines and files that Gherkin would silently skip.

    Loading accepts them, since `tck suite check` reports them, and `tck verify` takes a suite as others ran it.
    """
    files = extensions if suite.is_ours else (*suite.files, *extensions)
    if causes := _what_would_not_run(files, [*suite.folders, extensions_folder], is_defined):
        raise SetupError("\n".join(causes))


def _what_would_not_run(
    files: Sequence[FeatureFile], folders: Sequence[Path | None], is_defined: Callable[[str], bool] = lambda text: False
) -> list[str]:
    causes = [f"{path}: {mistake.message}" for path, mistake in misnamed_files(*folders)]
    causes += [f"{file.place(line)}: {text}" for file in files for _, line, text in mistakes_in(file, is_defined)]
    return abridged(causes)


def abridged(lines: Sequence[str]) -> list[str]:
    """Returns the first lines, and a count of the rest."""
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], f"… and {more} more."] if more > 0 else list(lines)


def refuse_bad_tags(suite: Suite, extensions: tuple[FeatureFile, ...] = ()) -> None:
    for file in (*suite.files, *extensions):
        for scenario in file.scenarios:
            for tag in scenario.tags:
                if tag in RESERVED:
                    hint = "No scenario may carry it. A suite that tests it needs a newer provider-tck."
                    raise SetupError(f"{file.place(scenario.line)}: {tag} is reserved.", hint)
                if suite.is_ours and not scenario.is_extension and tag not in DECLARABLE:
                    raise SetupError(
                        f"{file.place(scenario.line)}: {tag} is not a capability.{suggest(tag, DECLARABLE)}"
                    )


@functools.cache
def _our_suite(name: str) -> Suite:
    sources = [source for origin in OUR_SUITES[name] for source in _sources_in(FEATURES / origin, origin)]
    extra = extended_flags() if name == "full" else FlagSet()
    flags, files = _digest_of_flags(canonical_flags().with_flags(extra.values())), parse_features(sources)
    found = _release_by_digest(name, sources, flags)
    grades = digest({s.id: [s.level, s.situation] for file in files for s in file.scenarios}, 12)
    # A level also follows from the keywords of requirements, which are in no feature file.
    if (same_files := _in_ledger(found)) and same_files.grades not in (None, grades):
        found = _release_by_digest(name, sources, flags + grades)
    release = _in_ledger(found) or replace(found, grades=grades, is_draft=True)
    return Suite(release, files, canonical_flags(), extra, (EXTENDED_FLAGS, CANONICAL_FLAGS))


def _read_folder(given: Path) -> tuple[Path, list[_Source], list[_Source]]:
    """Finds a suite's folder, and reads the feature files in its `gherkin` and `extended` folders."""
    folder = _suite_folder(given)
    return folder, _sources_in(folder / "gherkin", "gherkin"), _extended_in(folder)


def _folder_suite(given: Path, folder: Path, gherkin: Sequence[_Source], extended: Sequence[_Source]) -> Suite:
    release, files = _export_in(folder, gherkin, extended) or (None, parse_features([*gherkin, *extended]))
    folders = (folder / "gherkin", folder / "extended") if extended else (folder / "gherkin",)
    if not any(file.scenarios for file in files):
        causes = "\n".join(_what_would_not_run(files, folders)) or None
        raise SetupError(f"--suite {given} has no scenario in {folder / 'gherkin'}.", _HOW_TO_NAME, causes)
    flags = read_flags(folder / FLAG_FILE)
    extra = read_flags(folder / EXTRA_FLAG_FILE) if extended else FlagSet()
    release = release or _folder_release([*gherkin, *extended], flags.with_flags(extra.values()))
    return Suite(release, files, flags, extra, _flag_files(folder, extended), folders)


def _folder_release(sources: Sequence[_Source], flags: FlagSet) -> Release:
    release = _release_by_digest("dir", sources, _digest_of_flags(flags))
    if _digest_of_flags(flags) == _digest_of_flags(canonical_flags()):
        return next((r for r in releases() if r.suite == OFFICIAL and r.files == release.files), release)
    return release


def _export_in(
    folder: Path, gherkin: Sequence[_Source], extended: Sequence[_Source]
) -> tuple[Release, tuple[FeatureFile, ...]] | None:
    """Recognises an unchanged export of our suite, and returns its release and its files under their original uris."""
    core = [source._replace(uri=source.uri.replace("gherkin", "core", 1)) for source in gherkin]
    # Hash the flags as they are in the file, since another release may have computed the revision.
    flags: dict[str, object] = {}
    for path in _flag_files(folder, extended):
        document = read_json(path) if gherkin else None
        if not isinstance(document, dict) or not isinstance(document.get("flags"), dict):
            return None
        flags |= document["flags"]
    path = folder / REVISION_FILE
    stated = given if path.is_file() and isinstance(given := read_json(path), dict) else {}
    found, regraded = (
        _release_by_digest("full" if extended else "core", [*core, *extended], digest(flags, 64) + grades)
        for grades in ("", str(stated.get("grades")))
    )
    found = regraded if stated.get("revision") == regraded.revisions[0] else found
    if not (release := _in_ledger(found) or _as_stated(found, stated, path)):
        return None
    return release, (*map(_with_aliases, parse_features(core)), *parse_features(extended))


def _as_stated(found: Release, stated: dict[str, Any], path: Path) -> Release | None:
    """Reads a newer release or a draft from the export's revision file. An edited export gives None."""
    if stated.get("revision") != found.revisions[0]:
        return None
    name = stated.get("name")
    if stated.get("version") != 1 or not (name is None or is_release_name(name)):
        raise SetupError(f"{path} is not as this provider-tck writes it.", "Export it again, or upgrade provider-tck.")
    for known in (release for release in releases() if name and (release.suite, release.name) == (found.suite, name)):
        raise SetupError(f"{path} calls {found.revisions[0]} {known.label}, but that is {known.revisions[0]}.")
    return replace(found, name=name, grades=stated.get("grades"), is_draft=name is None)


def _with_aliases(file: FeatureFile) -> FeatureFile:
    return replace(file, scenarios=[replace(s, alias=s.id.replace("core", "gherkin", 1)) for s in file.scenarios])


def _suite_folder(given: Path) -> Path:
    if folder := _assets_in(given):
        return folder
    if _is_the_spec(given):
        raise SetupError(
            f"{given} is a checkout of the spec, but it has no {_ASSETS_IN_SPEC}/gherkin.",
            f"Check out a commit that has the suite's assets, such as {_latest_official()}. Or give core or full.",
        )
    problem = "has no gherkin folder" if given.is_dir() else "is not one of ours, or a folder"
    raise SetupError(f"The suite {given} {problem}.{suggest(str(given), OUR_SUITES)}", _HOW_TO_NAME)


def _latest_official() -> str:
    return next(release.revisions[0] for release in reversed(releases()) if release.suite == OFFICIAL)


def _assets_in(folder: Path) -> Path | None:
    return next((place for place in (folder / _ASSETS_IN_SPEC, folder) if (place / "gherkin").is_dir()), None)


def _extended_in(folder: Path) -> list[_Source]:
    """Reads the `extended` folder of an export. In any other suite that folder is ignored."""
    is_export = (folder / EXTRA_FLAG_FILE).exists() or (folder / REVISION_FILE).exists()
    return _sources_in(folder / "extended", "extended") if is_export and (folder / "extended").is_dir() else []


def _flag_files(folder: Path, extended: Sequence[_Source]) -> tuple[Path, ...]:
    return (folder / FLAG_FILE, folder / EXTRA_FLAG_FILE) if extended else (folder / FLAG_FILE,)


def _sources_in(folder: Path, origin: str) -> list[_Source]:
    paths = {path.relative_to(folder).as_posix(): path for path in files_in(folder) if _is_feature(path)}
    return [_Source(decode(read_bytes(path), path), f"{origin}/{name}", path) for name, path in sorted(paths.items())]


def _is_feature(path: Path) -> bool:
    return path.suffix.lower() == ".feature"


def _in_ledger(found: Release) -> Release | None:
    return next((release for release in releases() if release.revisions == found.revisions), None)


def _release_by_digest(suite: str, sources: Sequence[_Source], flags_digest: str) -> Release:
    hashes = {source.uri: source_hash(source.text) for source in sources}
    return Release(suite, None, [f"{suite}-{digest([hashes, flags_digest], 12)}"], hashes)


def _digest_of_flags(flags: FlagSet) -> str:
    return digest(flags.to_flagd()["flags"], 64)
