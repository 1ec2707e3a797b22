"""How an adoption names a provider that runs in another process."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from tck.core.errors import AdoptionError

PathLike = str | os.PathLike[str]


class Driver:
    """A program that holds the provider and speaks the driver protocol on its standard streams.

    `env` is added to the environment. Relative paths start at the adoption's file, whose folder is also the default
    `cwd`. Nothing starts until a command needs the driver.
    """

    # With one of our own drivers, `argv` is the runtime alone, and `_tck_source` the user's module.
    _tck_kind: Literal["own", "node", "python"] = "own"
    _tck_source = ""

    def __init__(
        self, argv: Sequence[PathLike], *, env: Mapping[str, PathLike] | None = None, cwd: PathLike | None = None
    ) -> None:
        if isinstance(argv, (str, bytes)) or not isinstance(argv, Sequence) or not argv:
            hint = 'No shell is involved, so write it as in Driver(["java", "-jar", "driver.jar"]).'
            raise AdoptionError("Driver takes a list: the program, and then its arguments.", hint)
        if not isinstance(env, (Mapping, type(None))):
            raise AdoptionError(f"A Driver's env= takes a dict, and was given a {type(env).__name__}.")
        self.argv = (_text("program", argv[0]), *(_text("argument", word, blank=True) for word in argv[1:]))
        self.env = {_variable(name): _text(f"variable {name}", text, blank=True) for name, text in (env or {}).items()}
        self.cwd = None if cwd is None else _text("cwd=", cwd)

    @classmethod
    def node(
        cls,
        module: PathLike,
        *,
        env: Mapping[str, PathLike] | None = None,
        cwd: PathLike | None = None,
        executable: PathLike = "node",
    ) -> Driver:
        """For @openfeature/server-sdk. The module's default export takes the endpoint and returns the provider."""
        driver = cls([executable], env=env, cwd=cwd)
        driver._tck_kind, driver._tck_source = "node", _text("module", module)
        return driver

    @classmethod
    def python(
        cls,
        interpreter: PathLike,
        factory: PathLike,
        *,
        env: Mapping[str, PathLike] | None = None,
        cwd: PathLike | None = None,
    ) -> Driver:
        """For another interpreter or virtual environment. `factory` is "file.py:function" or "module:function"."""
        driver = cls([interpreter], env=env, cwd=cwd)
        driver._tck_kind, driver._tck_source = "python", _text("factory", factory)
        source, _, function = driver._tck_source.rpartition(":")
        if not source or not function.isidentifier():
            hint = 'Name the function too, as in "provider.py:factory".'
            raise AdoptionError(f"Driver.python was given {driver._tck_source!r}, which names no function.", hint)
        return driver

    def __repr__(self) -> str:
        if self._tck_kind == "own":
            return f"Driver({list(self.argv)!r})"
        arguments = (self._tck_source,) if self._tck_kind == "node" else (self.argv[0], self._tck_source)
        return f"Driver.{self._tck_kind}({', '.join(map(repr, arguments))})"


def _text(what: str, given: Any, *, blank: bool = False) -> str:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(text, str):
        raise AdoptionError(f"A Driver's {what} must be text or a path, not a {type(given).__name__}.")
    if "\0" in text or not (text or blank):
        raise AdoptionError(f"A Driver's {what} {'holds a NUL character' if text else 'is empty'}.")
    return text


def _variable(name: Any) -> str:
    if not isinstance(name, str) or not name or {"=", "\0"} & set(name):
        raise AdoptionError(f"A Driver's env= has the key {name!r}, which cannot name a variable.")
    return name
