"""Runs a toolchain for the Go, Java and Rust drivers, once for each command."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tck.core.errors import SetupError
from tck.files.logs import ending
from tck.files.outputs import cache_folder
from tck.files.temporary import command_folder

# A first build downloads all of the provider's dependencies.
_BUILD_SECONDS = 900
_UNUSED_SECONDS = 30 * 24 * 3600  # Each SDK upgrade leaves a build behind, and rebuilding one takes seconds.
_MAX_LINES = 60  # About a screen of compiler errors.


@dataclass(frozen=True)
class Builder:
    """Runs a toolchain. `name` is the driver's name in messages, and `redact` removes secrets from the output."""

    name: str
    env: Mapping[str, str]
    redact: Callable[[str], str]
    scale: float

    def run(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        hint: Callable[[str], str | None] = lambda output: None,
        errors: Callable[[str], str] = str,
        tool: str | None = None,
    ) -> str:
        """Runs a command and returns its stdout. On failure, `errors` picks the output to show, `hint` the advice."""
        tool, seconds = tool or Path(command[0]).name, _BUILD_SECONDS * self.scale
        try:
            done = subprocess.run(
                command,
                cwd=cwd,
                env={**self.env, "TMPDIR": str(command_folder())},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=seconds,
            )
        except OSError as error:
            raise SetupError(f"{self.name} cannot be built: {command[0]}: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            message = f"{self.name} cannot be built: {tool} did not finish within {seconds:g} s."
            raise SetupError(message, "Build the project by hand first, or raise TCK_TIMEOUT_SCALE.") from None
        if done.returncode:
            output = errors(self.redact(done.stdout + done.stderr))
            # A compiler's later errors often follow from its first.
            detail = "\n".join(output.strip().splitlines()[:_MAX_LINES])
            raise SetupError(f"{self.name} does not build: {tool} {ending(done.returncode)}.", hint(output), detail)
        return done.stdout

    def once(self, build: Callable[[Path], Sequence[Path]], *key: object) -> list[Path]:
        """Calls `build` in only one of a command's workers, and returns the resulting paths in all of them.

        `build` gets an empty folder that lasts as long as the command. It copies its results there, so that another
        command's build cannot change them during this one.
        """
        record = command_folder() / f"build-{digest(*key, sorted(self.env.items()))}.json"
        with FileLock(record.with_suffix(".lock")):
            if not record.exists():
                paths = build(Path(tempfile.mkdtemp(prefix="build-", dir=record.parent)))
                record.write_text(json.dumps(list(map(str, paths))), encoding="utf-8")
            return list(map(Path, json.loads(record.read_text(encoding="utf-8"))))

    @contextlib.contextmanager
    def cache(self, language: str, *key: object) -> Iterator[Path]:
        """Locks and yields this key's folder in the user's cache."""
        with contextlib.ExitStack() as held:
            try:
                folder = cache_folder(self.env) / "drivers" / f"{language}-{digest(*key)}"
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(folder / "lock"))
                os.utime(folder)
            except (OSError, RuntimeError) as error:
                hint = "Set TCK_CACHE_DIR to a folder that can be written."
                raise SetupError(f"{self.name} has no folder to be built in: {error}.", hint) from None
            _remove_unused(folder.parent, language)
            yield folder


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _remove_unused(root: Path, language: str) -> None:
    for folder in root.glob(f"{language}-{'[0-9a-f]' * 16}"):
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)
