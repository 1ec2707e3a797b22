"""Finds a suite's files and flags, and gives it an honest revision from the ledger of known releases."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tck.core.capabilities import DECLARABLE, RESERVED, TAG_PATTERN, Selection
from tck.core.errors import SetupError, suggest
from tck.core.flags import FlagSet
from tck.files.documents import CANONICAL_FLAGS, FEATURES, canonical_flags, read_flags, read_json, to_json
from tck.files.outputs import write_whole
from tck.files.text import HOW_TO_HIDE, files_in, is_misnamed, normalised
from tck.suite.mistakes import Mistake, mistakes_in
from tck.suite.parsing import FeatureFile, read_feature
from tck.suite.scenarios import EXTENSIONS, ORIGINS, Scenario, digest

LEDGER = FEATURES / "ledger.json"
_OFFICIAL = "official"

OUR_SUITES = {"core": ("core",), "full": ("core", "extended")}
_ASSETS_IN_SPEC = "specification/assets/provider-tck"
_EXTENDED_FLAGS = FEATURES / "flags/extended.json"
_FLAG_FILE = "flags/canonical-flags.json"
_MAX_LISTED = 10
_OTHER_SUFFIXES = (".features", ".feature.txt", ".feature.md", ".gherkin")
_GHERKIN = re.compile(r"^\ufeff?[ \t]*(Feature:|Scenario( Outline)?:|# *language *:)", re.MULTILINE)


@dataclass(frozen=True)
class Release:
    """One version of a suite. `revisions` are its values of `specRevision`; `files` maps uris to `source_hash`."""

    suite: str
    name: str | None
    revisions: list[str]
    files: Mapping[str, str]


def source_hash(text: str) -> str:
    return hashlib.sha256(normalised(text).encode("utf-8", "surrogatepass")).hexdigest()


@functools.cache
def releases() -> tuple[Release, ...]:
    return tuple(Release(**release) for release in read_json(LEDGER)["releases"])


def record(*new: Release) -> None:
    """Add releases to the ledger, unless it has them. None is ever removed: old reports must still verify."""
    kept = [*releases(), *(release for release in new if release not in releases())]
    write_whole(LEDGER, to_json({"version": 1, "releases": [asdict(release) for release in kept]}))
    releases.cache_clear()


@dataclass(frozen=True)
class Suite:
    """`flags` are seeded for every scenario, and each of `extra_flags` for the scenarios that mention it.

    `folder` holds the feature files of a suite that is not ours.
    """

    release: Release
    files: tuple[FeatureFile, ...]
    flags: FlagSet
    extra_flags: FlagSet
    flag_files: tuple[Path, ...]
    folder: Path | None = None

    @property
    def name(self) -> str:
        return self.release.suite

    @property
    def revision(self) -> str:
        return self.release.revisions[0]

    @property
    def is_ours(self) -> bool:
        return self.name in OUR_SUITES

    @functools.cached_property
    def scenarios(self) -> list[Scenario]:
        return [scenario for file in self.files for scenario in file.scenarios]

    @functools.cached_property
    def tags(self) -> frozenset[str]:
        return frozenset(tag for scenario in self.scenarios for tag in scenario.tags)

    @property
    def every_capability(self) -> Selection:
        """All that can be declared, including this suite's tags that are new to the tool."""
        return Selection(named=filter(TAG_PATTERN.fullmatch, self.tags - DECLARABLE.keys() - RESERVED))

    @property
    def flags_digest(self) -> str:
        return _digest_of_flags(self.flags.with_flags(self.extra_flags.values()))[:16]

    def flags_for(self, scenario: Scenario) -> FlagSet:
        extra = [self.extra_flags[key] for key in scenario.mentioned(self.extra_flags)]
        return self.flags.with_flags(extra) if extra else self.flags


def load_suite(name: str) -> Suite:
    """`core`, `full`, or a folder in the official layout."""
    return _our_suite(name) if name in OUR_SUITES else _folder_suite(Path(name))


def is_suite_folder(folder: Path) -> bool:
    return _assets_in(folder) is not None


def load_extensions(folder: Path, suite: Suite) -> tuple[FeatureFile, ...]:
    if not folder.is_dir():
        raise SetupError(f"The extensions folder {folder} does not exist.", "The path starts at the adoption's file.")
    files = _read_folder(folder, EXTENSIONS)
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
    """Files that look like Gherkin, but would not be read because of their suffix."""
    message = f"this file would not be read, since its name does not end in .feature. {HOW_TO_HIDE}"
    for path in (path for folder in folders if folder for path in files_in(folder)):
        if not _is_feature(path) and is_misnamed(path, _OTHER_SUFFIXES, _GHERKIN):
            yield path, Mistake("unread-file", 1, message)


def refuse_what_would_not_run(
    suite: Suite,
    extensions: Sequence[FeatureFile],
    extensions_folder: Path | None,
    is_defined: Callable[[str], bool] | None = None,
) -> None:
    """Raises SetupError for lines and files that Gherkin would pass over.

    Loading accepts them, since `tck suite check` reports them, and `tck verify` takes a suite as others ran it.
    """
    files = extensions if suite.is_ours else (*suite.files, *extensions)
    if causes := _what_would_not_run(files, [suite.folder, extensions_folder], is_defined):
        raise SetupError("\n".join(causes))


def _what_would_not_run(
    files: Sequence[FeatureFile], folders: Sequence[Path | None], is_defined: Callable[[str], bool] | None = None
) -> list[str]:
    causes = [f"{path}: {mistake.message}" for path, mistake in misnamed_files(*folders)]
    causes += [f"{file.place(line)}: {text}" for file in files for _, line, text in mistakes_in(file, is_defined)]
    return abridged(causes)


def abridged(lines: Sequence[str]) -> list[str]:
    """The first lines, and a count of the rest."""
    more = len(lines) - _MAX_LISTED
    return [*lines[:_MAX_LISTED], f"… and {more} more."] if more > 0 else list(lines)


def refuse_bad_tags(suite: Suite, extensions: tuple[FeatureFile, ...] = ()) -> None:
    for file in (*suite.files, *extensions):
        for scenario in file.scenarios:
            for tag in scenario.tags:
                if tag in RESERVED:
                    raise SetupError(f"{file.place(scenario.line)}: {tag} is reserved.", "No scenario may carry it.")
                if suite.is_ours and not scenario.is_extension and tag not in DECLARABLE:
                    raise SetupError(f"{file.place(scenario.line)}: {tag} is no capability.{suggest(tag, DECLARABLE)}")


@functools.cache
def _our_suite(name: str) -> Suite:
    files = tuple(file for origin in OUR_SUITES[name] for file in _read_folder(FEATURES / origin, origin))
    extra = read_flags(_EXTENDED_FLAGS) if name == "full" else FlagSet()
    release = _release_by_digest(name, files, canonical_flags().with_flags(extra.values()))
    return Suite(release, files, canonical_flags(), extra, (_EXTENDED_FLAGS, CANONICAL_FLAGS))


def _folder_suite(given: Path) -> Suite:
    hint = f"Give core, full, or a folder with gherkin/*.feature and {_FLAG_FILE}: the spec's root, or its assets."
    folder = _assets_in(given)
    if folder is None:
        problem = "has no gherkin folder" if given.is_dir() else "is not one of ours, or a folder"
        raise SetupError(f"The suite {given} {problem}.{suggest(str(given), OUR_SUITES)}", hint)
    files = _read_folder(folder / "gherkin", "gherkin")
    if not any(file.scenarios for file in files):
        causes = "\n".join(_what_would_not_run(files, [folder / "gherkin"])) or None
        raise SetupError(f"--suite {given} has no scenario in {folder / 'gherkin'}.", hint, causes)
    flags = read_flags(folder / _FLAG_FILE)
    release = _release_by_digest("dir", files, flags)
    if _digest_of_flags(flags) == _digest_of_flags(canonical_flags()):
        release = next((r for r in releases() if r.suite == _OFFICIAL and r.files == release.files), release)
    return Suite(release, files, flags, FlagSet(), (folder / _FLAG_FILE,), folder / "gherkin")


def _assets_in(folder: Path) -> Path | None:
    return next((place for place in (folder / _ASSETS_IN_SPEC, folder) if (place / "gherkin").is_dir()), None)


def _read_folder(folder: Path, origin: str) -> tuple[FeatureFile, ...]:
    names = sorted(path.relative_to(folder).as_posix() for path in files_in(folder) if _is_feature(path))
    return tuple(read_feature(folder / name, f"{origin}/{name}") for name in names)


def _is_feature(path: Path) -> bool:
    return path.suffix.lower() == ".feature"


def _release_by_digest(suite: str, files: tuple[FeatureFile, ...], flags: FlagSet) -> Release:
    hashes = {file.uri: source_hash(file.text) for file in files}
    return Release(suite, None, [f"{suite}-{digest([hashes, _digest_of_flags(flags)], 12)}"], hashes)


def _digest_of_flags(flags: FlagSet) -> str:
    return digest(flags.to_flagd()["flags"], 64)
