"""Defines what an adopter writes: an Adoption, with its deviations, timeouts and driver."""

from __future__ import annotations

import copy
import functools
import inspect
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from tck.core.capabilities import RESERVED, Capability, Selection, as_source
from tck.core.declared_secrets import strings_in
from tck.core.errors import AdoptionError, suggest
from tck.core.flags import FlagSet
from tck.core.harm import HARM_MEANINGS, Cover

# A port's name or its number inside the testbed, with its service where a Compose project has several.
PortKey = str | int | tuple[str, str | int]
PathLike = str | os.PathLike[str]
_SAFE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?")
# Reserved: Windows's device names, and the endings of partial and unfinished results.
_TAKEN_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*\.(partial|unfinished.*)", re.IGNORECASE)
URI_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=%-]+")


class Endpoint:
    """The flags that the backend serves, where it listens, and a folder that lasts for one scenario.

    `ca_file` is the path of the PEM certificate to trust if the backend has TLS, and otherwise None.
    """

    def __init__(
        self,
        flags: FlagSet,
        host: str,
        ports: Mapping[PortKey, int],
        backend: Any,
        make_tmp_path: Callable[[], Path],
        ca_file: str | None = None,
    ) -> None:
        self.flags = flags
        self.host = host
        self.ports = dict(ports)
        self.backend = backend
        self.ca_file = ca_file
        self._make_tmp_path = make_tmp_path
        self._tmp_path: Path | None = None

    @property
    def tmp_path(self) -> Path:
        if self._tmp_path is None:
            self._tmp_path = self._make_tmp_path()
        return self._tmp_path

    def port(self, name_or_number: str | int, service: str | None = None) -> int:
        """The port to connect to, for a port's name or its number inside the testbed."""
        key = name_or_number if service is None else (service, name_or_number)
        if key not in self.ports:
            known = ", ".join(map(repr, self.ports))
            hint = f"It has {known}." if known else "It has none: it is not a networked backend."
            raise AdoptionError(f"The backend has no port {key!r}.", hint)
        return self.ports[key]

    def url(self, name_or_number: str | int, service: str | None = None, *, scheme: str = "http") -> str:
        """The port's URL. If the backend has TLS, the scheme "http" becomes "https", and "ws" becomes "wss"."""
        scheme += "s" if self.ca_file and scheme in ("http", "ws") else ""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{scheme}://{host}:{self.port(name_or_number, service)}"


class Driver:
    """A program that holds the provider and speaks the driver protocol on its standard streams.

    `env` is added to the environment. Relative paths start at the adoption's file, whose folder is also the default
    `cwd`. Nothing starts until a command needs the driver.
    """

    # With one of our own drivers, `argv` is the runtime alone, and `_tck_source` the user's module.
    _tck_kind: Literal["custom", "node", "browser", "python", "go", "java", "rust"] = "custom"
    _tck_source = ""
    _tck_project: tuple[str, ...] = ()
    _tck_browser: str | None = None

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
    def browser(
        cls,
        module: PathLike,
        *,
        env: Mapping[str, PathLike] | None = None,
        cwd: PathLike | None = None,
        executable: PathLike = "node",
        browser: PathLike | None = None,
    ) -> Driver:
        """For @openfeature/web-sdk, in headless Chromium. The module is like that of `node`.

        Without `browser`, it is the one that TCK_BROWSER names, or else the Chromium or Chrome on PATH.
        """
        driver = cls([executable], env=env, cwd=cwd)
        driver._tck_kind, driver._tck_source = "browser", _text("module", module)
        driver._tck_browser = None if browser is None else _text("browser=", browser)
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

    @classmethod
    def go(
        cls,
        package: PathLike,
        *,
        env: Mapping[str, PathLike] | None = None,
        cwd: PathLike | None = None,
        executable: PathLike = "go",
    ) -> Driver:
        """For the Go SDK. `package` is a folder in a module, whose `NewProvider` takes the endpoint."""
        driver = cls([executable], env=env, cwd=cwd)
        driver._tck_kind, driver._tck_source = "go", _text("package", package)
        return driver

    @classmethod
    def java(
        cls,
        project: PathLike | Sequence[PathLike],
        factory: str,
        *,
        env: Mapping[str, PathLike] | None = None,
        cwd: PathLike | None = None,
        executable: PathLike = "java",
    ) -> Driver:
        """For the Java SDK. `project` is a Maven project or a class path, and `factory` a class with a `create`."""
        driver = cls([executable], env=env, cwd=cwd)
        driver._tck_kind, driver._tck_source = "java", _text("factory", factory)
        entries = project if isinstance(project, (list, tuple)) else _text("project", project).split(os.pathsep)
        driver._tck_project = tuple(filter(None, (_text("class path", entry, blank=True).strip() for entry in entries)))
        if not driver._tck_project:
            raise AdoptionError("A Driver's class path is empty.")
        if not re.fullmatch(r"[\w$]+(\.[\w$]+)*", driver._tck_source) or driver._tck_source.endswith(".java"):
            hint = 'Write it with its package, as in "com.example.ConformanceFactory".'
            raise AdoptionError(f"Driver.java was given {driver._tck_source!r}, which names no class.", hint)
        return driver

    @classmethod
    def rust(
        cls,
        crate: PathLike,
        *,
        env: Mapping[str, PathLike] | None = None,
        cwd: PathLike | None = None,
        executable: PathLike = "cargo",
    ) -> Driver:
        """For the Rust SDK. `crate` is the folder of a library, whose `provider` takes the endpoint."""
        driver = cls([executable], env=env, cwd=cwd)
        driver._tck_kind, driver._tck_source = "rust", _text("crate", crate)
        return driver

    def __repr__(self) -> str:
        if self._tck_kind == "custom":
            return f"Driver({list(self.argv)!r})"
        first = {"python": [self.argv[0]], "java": [os.pathsep.join(self._tck_project)]}.get(self._tck_kind, [])
        arguments = (*first, self._tck_source)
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


@dataclass(frozen=True)
class Timeouts:
    """Time limits in seconds. `TCK_TIMEOUT_SCALE` multiplies them all.

    `event` bounds the wait for an event or a new value, `ready` the initialisation, and `call` every other call into
    the provider. `quiet` is how long a scenario watches to see that nothing more happens.
    """

    event: float = 12.0
    ready: float = 30.0
    call: float = 15.0
    quiet: float = 0.2

    def __post_init__(self) -> None:
        for name, seconds in asdict(self).items():
            if isinstance(seconds, bool) or not isinstance(seconds, (int, float)) or not 0 < seconds < math.inf:
                raise AdoptionError(f"Timeouts({name}={seconds!r}) is not a positive number of seconds.")

    def scaled(self, factor: float) -> Timeouts:
        return Timeouts(**{name: seconds * factor for name, seconds in asdict(self).items()})


@dataclass(frozen=True)
class KnownDeviation:
    """A defect that the author knows of.

    `scenarios` are ids or globs; each one that runs is expected to fail, unless it is `intermittent`. With a
    `capability` and no scenarios, the capability is withheld because of a bug and not by choice. With `harm`, a
    failure that does worse is not excused. A hang or a crash is excused only by `harm="crash"`. With `symptoms`, a
    failure of another kind is not excused.
    """

    summary: str
    issue: str | None = None
    capability: str | None = None
    scenarios: Sequence[str] = ()
    intermittent: bool = False
    harm: str | None = None
    symptoms: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.summary, str) or not self.summary.strip():
            raise AdoptionError(
                "A KnownDeviation needs a summary.", "Say in one sentence what the provider gets wrong."
            )
        _check_uri("issue", self.issue)
        object.__setattr__(self, "scenarios", _strings("scenarios", self.scenarios))
        object.__setattr__(self, "symptoms", _strings("symptoms", self.symptoms))
        if self.harm is not None and self.harm not in (harms := list(map(str, HARM_MEANINGS))):
            message = f"The deviation {self.summary!r} has harm={self.harm!r}.{suggest(str(self.harm), harms)}"
            raise AdoptionError(message, f"The harms are, worst first: {', '.join(harms)}.")
        if self.capability is not None:
            object.__setattr__(self, "capability", str(self.capability))
        if self.capability in RESERVED:
            raise AdoptionError(
                f"{self.capability} is reserved, so the deviation {self.summary!r} cannot name it.",
                "Leave out its capability=.",
            )

    @property
    def cover(self) -> Cover:
        return Cover.of(self.harm, self.symptoms)


# The defaults of two arguments, which are recognised by identity because they may not be given beside a file.
_EVERY_CAPABILITY = Capability.declarable()
_NO_DEVIATIONS: Sequence[KnownDeviation] = type("_NoDeviations", (tuple,), {})()


# Each is called with the secrets of every new Adoption. The import of a target adds one.
secret_listeners: list[Callable[[Iterable[str]], object]] = []
_Class = TypeVar("_Class", bound=type)


def _announcing_secrets(cls: _Class) -> _Class:
    """Calls the listeners before the arguments are bound and checked, since either can fail with a traceback."""
    initialise = vars(cls)["__init__"]

    @functools.wraps(initialise)
    def announce_and_initialise(self: Any, /, *arguments: Any, **named: Any) -> None:
        if isinstance(given := named.get("secrets"), Iterable) and not isinstance(given, str):
            named["secrets"] = tuple(given)
        for listener in secret_listeners:
            listener(strings_in(named.get("secrets")))
        initialise(self, *arguments, **named)

    setattr(cls, "__init__", announce_and_initialise)  # noqa: B010
    return cls


@_announcing_secrets
@dataclass(frozen=True, eq=False)
class Adoption:
    """One configuration of a provider, and what it claims. Relative paths start at the file that creates it.

    `unavailable_provider` is the factory for a dead backend, `context` a base context for each evaluation,
    `extensions` a folder of the adopter's own scenarios, and `secrets` are strings that are never written out.
    `declaration` is a TOML file that takes the place of `capabilities` and `known_deviations`. It need not exist yet.
    `parallel` says whether several processes may each run a copy of it. By default they may if the backend is ours.
    """

    name: str
    backend: Any
    provider: Callable[[Endpoint], Any] | Any
    _: KW_ONLY
    declaration: str | os.PathLike[str] | None = None
    capabilities: Iterable[str] = field(default_factory=lambda: _EVERY_CAPABILITY)
    known_deviations: Sequence[KnownDeviation] = _NO_DEVIATIONS
    unavailable_provider: Callable[[Endpoint], Any] | Any | None = None
    timeouts: Timeouts = field(default_factory=Timeouts)
    context: Any = None
    extensions: str | os.PathLike[str] | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    version: str | None = None
    repository: str | None = None
    parallel: bool | None = None
    folder: Path = field(init=False, repr=False, default_factory=lambda: _callers_folder())
    # Why each capability is not declared, once the declaration file has been read.
    reasons: Mapping[str, str] | None = field(init=False, repr=False, default=None)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _SAFE_NAME.fullmatch(self.name) or _TAKEN_NAME.fullmatch(self.name):
            raise AdoptionError(
                f"The name {self.name!r} is not a safe file name, and the report is named after it.",
                'Use up to 100 letters, digits, ".", "_" and "-", with a letter or digit at each end.',
            )
        _check_declaration(self)
        object.__setattr__(self, "capabilities", _checked_capabilities(self))
        object.__setattr__(self, "secrets", _strings("secrets", self.secrets))
        deviations = self.known_deviations
        if deviations is not _NO_DEVIATIONS:
            deviations = (deviations,) if isinstance(deviations, (KnownDeviation, str)) else tuple(deviations or ())
        object.__setattr__(self, "known_deviations", deviations)
        _expect(self, "known_deviations", all(isinstance(d, KnownDeviation) for d in deviations), "KnownDeviations")
        _expect(self, "timeouts", isinstance(self.timeouts, Timeouts), "Timeouts(event=, ready=, call=)")
        _expect(self, "context", self.context is None or hasattr(self.context, "attributes"), "an EvaluationContext")
        _expect(self, "version", self.version is None or (isinstance(self.version, str) and self.version != ""), "text")
        _expect(self, "extensions", isinstance(self.extensions, (str, os.PathLike, type(None))), "a folder's path")
        _expect(self, "parallel", isinstance(self.parallel, (bool, type(None))), "True or False")
        _check_uri("repository", self.repository)


def with_changes(adoption: Adoption, **changes: Any) -> Adoption:
    """Returns a changed copy. Unlike `dataclasses.replace`, it keeps the folder."""
    changed = copy.copy(adoption)
    vars(changed).update(changes)
    return changed


def _expect(adoption: Adoption, argument: str, holds: bool, what: str) -> None:
    if not holds:
        raise AdoptionError(f"{adoption.name}: {argument}= takes {what}.")


def _check_declaration(adoption: Adoption) -> None:
    if (path := adoption.declaration) is None:
        return
    is_path = isinstance(path, (str, os.PathLike)) and os.fspath(path).lower().endswith(".toml")
    _expect(adoption, "declaration", is_path, 'the path of a TOML file, such as "acme.toml"')
    for argument, default in (("capabilities", _EVERY_CAPABILITY), ("known_deviations", _NO_DEVIATIONS)):
        if getattr(adoption, argument) is not default:
            hint = f"The file holds both the capabilities and the known deviations, so remove {argument}=."
            raise AdoptionError(f"{adoption.name}: declaration= cannot be given beside {argument}=.", hint)


def _checked_capabilities(adoption: Adoption) -> Selection | frozenset[str]:
    given = adoption.capabilities
    tags = given if isinstance(given, Selection) else frozenset(map(str, _strings("capabilities", given)))
    if reserved := RESERVED & (tags.named if isinstance(tags, Selection) else tags):
        allowed = Selection(tags.excluded, tags.named - reserved) if isinstance(tags, Selection) else tags - reserved
        raise AdoptionError(
            f"{adoption.name}: {min(reserved)} is reserved. No scenario examines it, so it cannot be declared.",
            f"Declare this instead:\n    capabilities={as_source(allowed)},",
        )
    return tags


def _strings(argument: str, given: Any) -> tuple[str, ...]:
    items = (given,) if isinstance(given, str) else tuple(given) if isinstance(given, Iterable) else (given,)
    if wrong := [item for item in items if not isinstance(item, str)]:
        raise AdoptionError(f"{argument}= takes strings, and was given a {type(wrong[0]).__name__}.")
    return items


def _check_uri(argument: str, uri: Any) -> None:
    if uri is not None and not (isinstance(uri, str) and URI_PATTERN.fullmatch(uri)):
        raise AdoptionError(f"{argument}= is not a URI.", "Write it in full, as in https://example.com/issues/7.")


def _callers_folder() -> Path:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") in (__name__, "dataclasses"):
        frame = frame.f_back
    file = frame.f_globals.get("__file__") if frame else None
    return Path(file).resolve().parent if file else Path.cwd()
