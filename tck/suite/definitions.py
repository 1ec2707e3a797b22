"""A private step registry: our phrases and the user's definitions, each step with all that match it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import pkgutil
import re
import runpy
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from behave import matchers, step_registry
from behave.cucumber_expression import StepMatcher4CucumberExpressions
from cucumber_expressions.parameter_type import ParameterType
from cucumber_expressions.parameter_type_registry import ParameterTypeRegistry

from tck.core.errors import Hang, SetupError, users_traceback
from tck.core.observations import EVENT_KINDS, Style, Via
from tck.core.values import FLAG_TYPES
from tck.files.text import files_in
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Step
from tck.worker.watchdog import Watchdog

StepFunction = TypeVar("StepFunction", bound=Callable[..., None])

MANNERS: dict[str, tuple[Via, Style]] = {
    "with details": ("client", "sync"),
    "directly": ("provider", "sync"),
    "with minimal arguments": ("provider", "minimal"),
    "asynchronously": ("client", "async"),
    "directly and asynchronously": ("provider", "async"),
    "inside an event loop": ("client", "in-loop"),
}

# Parameter types beyond Cucumber's own: the words that each matches. A step is given the word in lower case.
PARAMETER_TYPES = {
    "type": tuple(name.capitalize() for name in FLAG_TYPES),
    "kind": EVENT_KINDS,
    "state": ("ready", "stale", "error", "fatal"),
    "manner": tuple(MANNERS),
}


@dataclass(frozen=True)
class Phrase:
    """`function` takes the session and the pattern's arguments. A phrase that `asserts` can fail a provider."""

    pattern: str
    example: str
    function: Callable[..., Any]
    asserts: bool


_phrases: list[Phrase] = []


def step(pattern: str, example: str | None = None, *, asserts: bool = False) -> Callable[[StepFunction], StepFunction]:
    """Define a phrase by a Cucumber Expression. It matches under any keyword, and "a" matches "an" too."""

    def define(function: StepFunction) -> StepFunction:
        expression = " ".join("a/an" if word in ("a", "an") else word for word in pattern.split(" "))
        _phrases.append(Phrase(expression, example or pattern, function, asserts))
        return function

    return define


def check(pattern: str, example: str | None = None) -> Callable[[StepFunction], StepFunction]:
    """Define a phrase that asserts."""
    return step(pattern, example, asserts=True)


@functools.cache
def phrases() -> tuple[Phrase, ...]:
    """Those of every module in `steps/`."""
    package = importlib.import_module("tck.steps")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return tuple(_phrases)


BEHAVE_STEP_TYPES = {"Context": "given", "Action": "when", "Outcome": "then", "Unknown": "step"}

_IMPORT_SECONDS = 120
_CUCUMBER_PARAMETERS = {"string", "int", "float", "word", "double", "long", "bigdecimal", "biginteger"}


@dataclass(eq=False)
class Definition:
    """`phrase` is set for the suite's own. `needle` is text that any step which it matches must hold."""

    pattern: str
    function: Callable[..., Any]
    step_type: str
    uri: str
    make_matcher: Callable[[], Any]
    phrase: Phrase | None = None
    needle: str = ""

    @functools.cached_property
    def matcher(self) -> Any:
        # Compiling an expression takes a millisecond, and a run needs few of them.
        return self.make_matcher()

    @property
    def asserts(self) -> bool:
        """A user's definition may, unless it is only for Given or When."""
        return self.phrase.asserts if self.phrase else self.step_type in ("then", "step")

    @property
    def line(self) -> int:
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return int(code.co_firstlineno) if code else 1

    @property
    def expression(self) -> tuple[str, str]:
        """The pattern and its type, as Cucumber Messages name them."""
        if self.phrase or isinstance(self.matcher, StepMatcher4CucumberExpressions):
            return self.pattern, "CUCUMBER_EXPRESSION"
        return str(self.matcher.regex_pattern), "REGULAR_EXPRESSION"


@dataclass(frozen=True)
class Binding:
    """A definition that matches a step. `arguments` are behave's; `error` is set if they could not be converted."""

    definition: Definition
    arguments: Sequence[Any]
    error: Exception | None = None


class Definitions:
    def __init__(self, definitions: Sequence[Definition]) -> None:
        self.all = definitions
        self._bindings: dict[tuple[str, str], list[Binding]] = {}

    @classmethod
    def load(cls, folders: Sequence[Path], watchdog: Watchdog | None = None) -> Definitions:
        """Ours, and those in the Python files under these folders."""
        if not folders:
            return _our_definitions()
        theirs: list[Definition] = []

        def load_all() -> None:
            for folder in folders:
                theirs.extend(_definitions_in(folder))

        try:
            watchdog.call(load_all, _IMPORT_SECONDS, "Importing the step modules") if watchdog else load_all()
        except Hang as hang:
            raise SetupError(f"{hang}.") from None
        return cls([*_our_definitions().all, *theirs])

    def bindings(self, text: str, step_type: str) -> list[Binding]:
        """All of them: behave would take the first of several and say nothing."""
        if (text, step_type) not in self._bindings:
            candidates = (
                d
                for d in self.all
                if d.needle in text and (step_type == d.step_type or "step" in (step_type, d.step_type))
            )
            self._bindings[text, step_type] = [binding for d in candidates if (binding := _bind(d, text))]
        return self._bindings[text, step_type]

    def is_defined(self, text: str) -> bool:
        """Whether it reads as a step. A definition that takes any text at all, as `{anything}` does, says nothing."""
        return any(not _bind(binding.definition, "any prose") for binding in self.bindings(text, "step"))

    def bindings_in(self, file: FeatureFile) -> Iterator[tuple[Step, list[Binding]]]:
        for scenario, pickle in zip(file.scenarios, file.pickles, strict=True):
            for step, pickled in zip(scenario.steps, pickle["steps"], strict=True):
                yield step, self.bindings(step.text, BEHAVE_STEP_TYPES[pickled["type"]])

    def problems_in(self, file: FeatureFile) -> Iterator[tuple[str, int, str]]:
        """The code, line and nature of whatever keeps a step from running as written."""
        for step, found in self.bindings_in(file):
            if not found:
                yield "undefined-step", step.line, f"undefined step: {step.text}"
            elif len(found) > 1:
                places = " and ".join(f"{binding.definition.uri}:{binding.definition.line}" for binding in found)
                yield "ambiguous-step", step.line, f"ambiguous step: {step.text} (it matches {places})"
            elif found[0].error:
                yield "bad-value", step.line, f"unusable argument in step: {step.text} ({found[0].error})"


def _bind(definition: Definition, text: str) -> Binding | None:
    try:
        arguments = definition.matcher.check_match(text)
    except Exception as error:
        return Binding(definition, (), error)
    return None if arguments is None else Binding(definition, arguments)


@functools.cache
def _our_definitions() -> Definitions:
    types = ParameterTypeRegistry()
    for name, words in PARAMETER_TYPES.items():
        types.define_parameter_type(ParameterType(name, "|".join(words), str, str.lower))

    def define(phrase: Phrase) -> Definition:
        literal_runs = re.split(r"\{[^}]*\}|\S*/\S*|\([^)]*\)|\\.", phrase.pattern)
        return Definition(
            phrase.pattern,
            phrase.function,
            "step",
            f"steps/{phrase.function.__module__.rpartition('.')[2]}.py",
            lambda: StepMatcher4CucumberExpressions(phrase.function, phrase.pattern, parameter_types=types),
            phrase,
            max(literal_runs, key=len),
        )

    return Definitions([define(phrase) for phrase in phrases()])


def _definitions_in(folder: Path) -> list[Definition]:
    if not folder.is_dir():
        raise SetupError(f"--steps {folder} is not a folder.")
    folder = folder.resolve()
    found: dict[tuple[object, ...], Definition] = {}

    def collect(step_type: str, pattern: str, function: Callable[..., Any]) -> None:
        matcher = _users_matcher(function, pattern, step_type)
        matcher.compile()
        file = Path(matcher.location.filename).resolve()
        uri = f"{folder.name}/{file.relative_to(folder).as_posix()}" if file.is_relative_to(folder) else file.name
        # A module that another one imports is run twice.
        key = (step_type, pattern, file, matcher.location.line)
        found.setdefault(key, Definition(pattern, function, step_type, uri, lambda: matcher))

    for path in files_in(folder):
        if path.suffix != ".py":
            continue
        if path.name == "environment.py":
            raise SetupError(f"{path} would not be run.", "Use a Background and context.add_cleanup in its place.")
        sys.path += [entry for entry in (str(folder), str(path.parent)) if entry not in sys.path]
        try:
            with _collecting(collect):
                runpy.run_path(str(path), run_name=f"tck_steps_{path.stem}")
        except BaseException as error:
            raise SetupError(f"{path} does not import.", detail=users_traceback(error)) from None
    return list(found.values())


@contextlib.contextmanager
def _collecting(collect: Callable[..., None]) -> Iterator[None]:
    """`from behave import given` is bound to the global registry, which would leak steps between suites."""
    matchers.use_step_matcher("parse")
    step_registry.registry.add_step_definition = collect
    try:
        yield
    finally:
        del step_registry.registry.add_step_definition


def _users_matcher(function: Callable[..., Any], pattern: str, step_type: str) -> Any:
    """behave's current matcher, unless the pattern is plainly a Cucumber Expression."""
    fields = set(re.findall(r"\{([^}]+)\}", pattern))
    is_cucumber = (
        fields and fields <= _CUCUMBER_PARAMETERS and not fields <= inspect.signature(function).parameters.keys()
    )
    if is_cucumber and matchers.get_step_matcher_factory().current_matcher.NAME == "parse":
        return StepMatcher4CucumberExpressions(function, pattern, step_type)
    return matchers.make_step_matcher(function, pattern, step_type)
