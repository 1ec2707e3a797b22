"""Loads the suite's and the user's step definitions, and matches steps against them.

Importing this gives behave the matcher "cucumber", for Cucumber Expressions with the suite's parameter types.
"""

from __future__ import annotations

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
from typing import Any

from behave import use_step_matcher
from behave.cucumber_expression import StepMatcher4CucumberExpressions
from behave.matchers import Matcher, ParseMatcher, register_step_matcher_class
from behave.runner import the_step_registry as registry  # behave's main() replaces the one in step_registry.
from cucumber_expressions.parameter_type import ParameterType
from cucumber_expressions.parameter_type_registry import ParameterTypeRegistry

import tck.steps
from tck.core.errors import Hang, SetupError, users_traceback
from tck.core.observations import EVENT_KINDS, Style, Via
from tck.core.values import FLAG_TYPES
from tck.files.text import files_in
from tck.suite.calls import StepCall
from tck.suite.parsing import FeatureFile
from tck.suite.scenarios import Step
from tck.worker.watchdog import Watchdog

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
    "state": ("ready", "reconciling", "stale", "error", "fatal"),
    "manner": tuple(MANNERS),
}
BEHAVE_STEP_TYPES = {"Context": "given", "Action": "when", "Outcome": "then", "Unknown": "step"}
_CUCUMBERS_OWN_TYPES = {"string", "int", "float", "word", "double", "long", "bigdecimal", "biginteger"}
_IMPORT_SECONDS = 120  # As for an adoption: a cold import of a large SDK is slow, but a hang must end.


class _CucumberMatcher(Matcher):  # type: ignore[misc]
    """Compiles its Cucumber Expression on first use. Each takes a millisecond, and a run needs few of them."""

    NAME = "cucumber"

    def __init__(self, function: Callable[..., Any], pattern: str, step_type: str | None = None) -> None:
        super().__init__(function, pattern, step_type)
        self._longest_literal = max(re.split(r"\{[^}]*\}|\S*/\S*|\([^)]*\)|\\.", pattern), key=len)

    @functools.cached_property
    def _compiled(self) -> Any:
        return StepMatcher4CucumberExpressions(self.func, self.pattern, parameter_types=_parameter_types())

    def compile(self) -> None: ...

    def check_match(self, step_text: str) -> Any:
        return self._compiled.check_match(step_text) if self._longest_literal in step_text else None

    def matches(self, step_text: str) -> bool:
        """Turns off behave's check for overlapping patterns. We refuse a step that matches two instead."""
        return False


class _DefaultMatcher(ParseMatcher):  # type: ignore[misc]
    """Uses behave's usual patterns, or a Cucumber Expression if a field such as {int} names no parameter."""

    def __new__(cls, function: Callable[..., Any], pattern: str, step_type: str | None = None) -> Any:
        fields = set(re.findall(r"\{([^}]+)\}", pattern))
        if fields <= _CUCUMBERS_OWN_TYPES and not fields <= inspect.signature(function).parameters.keys():
            return StepMatcher4CucumberExpressions(function, pattern, step_type)
        return super().__new__(cls)

    matches = _CucumberMatcher.matches


register_step_matcher_class(_CucumberMatcher.NAME, _CucumberMatcher)
register_step_matcher_class(ParseMatcher.NAME, _DefaultMatcher, override=True)


@dataclass(frozen=True, eq=False)
class Definition:
    """One of behave's matchers. Ours match under any keyword, since the official feature files need that."""

    matcher: Any
    uri: str
    is_ours: bool

    @property
    def pattern(self) -> str:
        return str(self.matcher.pattern)

    @property
    def function(self) -> Any:
        return self.matcher.func

    @property
    def line(self) -> int:
        return int(self.matcher.location.line)

    @property
    def is_spare(self) -> bool:
        """Whether it exists only for extensions. An adopter's own definition of the phrase then takes precedence."""
        return self.is_ours and self.uri in ("steps/other_suites.py", "steps/generated.py")

    @property
    def step_type(self) -> str:
        return "step" if self.is_ours else str(self.matcher.step_type)

    @property
    def asserts(self) -> bool:
        """Whether the step may assert: ours if marked @then, and a user's unless it is only for Given or When."""
        return self.matcher.step_type in (("then",) if self.is_ours else ("then", "step"))

    @property
    def expression(self) -> tuple[str, str]:
        """The pattern and its type, as Cucumber Messages name them."""
        if isinstance(self.matcher, (_CucumberMatcher, StepMatcher4CucumberExpressions)):
            return self.pattern, "CUCUMBER_EXPRESSION"
        return str(self.matcher.regex_pattern), "REGULAR_EXPRESSION"


@dataclass(frozen=True)
class Binding:
    """A definition that matches a step. `arguments` are behave's; `error` is set if they could not be converted."""

    definition: Definition
    arguments: Sequence[Any]
    error: Exception | None = None

    def as_call(self) -> StepCall:
        function = self.definition.function.__name__ if self.definition.is_ours else None
        return StepCall(function, [argument.value for argument in self.arguments], self.definition.asserts)

    def call(self, context: Any) -> None:
        positional = [argument.value for argument in self.arguments if argument.name is None]
        named = {argument.name: argument.value for argument in self.arguments if argument.name is not None}
        self.definition.function(context, *positional, **named)


class Definitions:
    def __init__(self, definitions: Sequence[Definition]) -> None:
        self.all = definitions
        self._bindings: dict[tuple[str, str], list[Binding]] = {}

    @classmethod
    def load(cls, folders: Sequence[Path], watchdog: Watchdog | None = None) -> Definitions:
        """Loads our definitions, and those in the Python files under these folders."""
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
        """Returns every definition that matches. behave would silently take the first."""
        if (text, step_type) not in self._bindings:
            candidates = (d for d in self.all if step_type == "step" or d.step_type in (step_type, "step"))
            found = [binding for d in candidates if (binding := _bind(d, text))]
            self._bindings[text, step_type] = [b for b in found if not b.definition.is_spare] or found
        return self._bindings[text, step_type]

    def is_defined(self, text: str) -> bool:
        """Whether a definition matches the text. One that matches any text, such as `{anything}`, does not count."""
        return any(not _bind(binding.definition, "any prose") for binding in self.bindings(text, "step"))

    def bindings_in(self, file: FeatureFile) -> Iterator[tuple[Step, list[Binding]]]:
        for scenario, pickle in zip(file.scenarios, file.pickles, strict=True):
            for step, pickled in zip(scenario.steps, pickle["steps"], strict=True):
                yield step, self.bindings(step.text, BEHAVE_STEP_TYPES[pickled["type"]])

    def problems_in(self, file: FeatureFile) -> Iterator[tuple[str, int, str]]:
        """Yields the code, line and message for each step that is undefined, ambiguous or has a bad argument."""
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
def _parameter_types() -> Any:
    types = ParameterTypeRegistry()
    for name, words in PARAMETER_TYPES.items():
        types.define_parameter_type(ParameterType(name, "|".join(words), str, str.lower))
    return types


@functools.cache
def _our_definitions() -> Definitions:
    names = [module.name for module in pkgutil.iter_modules(tck.steps.__path__)]
    matchers = _defined_by(lambda: [importlib.import_module(f"tck.steps.{name}") for name in names])
    return Definitions([Definition(m, f"steps/{Path(m.location.filename).name}", is_ours=True) for m in matchers])


def _definitions_in(folder: Path) -> list[Definition]:
    if not folder.is_dir():
        raise SetupError(f"--steps {folder} is not a folder.")
    folder = folder.resolve()

    def run_modules() -> None:
        for path in (path for path in files_in(folder) if path.suffix == ".py"):
            if path.name == "environment.py":
                raise SetupError(f"{path} would not be run.", "Use a Background and context.add_cleanup in its place.")
            sys.path += [entry for entry in (str(folder), str(path.parent)) if entry not in sys.path]
            use_step_matcher(ParseMatcher.NAME)
            try:
                runpy.run_path(str(path), run_name=f"tck_steps_{path.stem}")
            except BaseException as error:
                raise SetupError(f"{path} does not import.", detail=users_traceback(error)) from None

    def uri_of(matcher: Any) -> str:
        file = Path(matcher.location.filename).resolve()
        return f"{folder.name}/{file.relative_to(folder).as_posix()}" if file.is_relative_to(folder) else file.name

    return [Definition(matcher, uri_of(matcher), is_ours=False) for matcher in _defined_by(run_modules)]


def _defined_by(load: Callable[[], object]) -> list[Any]:
    """Returns the matchers that `load` registers. It restores behave's registry, or steps would leak between suites."""
    before, registry.RAISE_ERROR_ON_BAD_STEP_DEFINITION = registry.steps, True
    registry.clear()
    try:
        load()
        matchers = [matcher for of_one_type in registry.steps.values() for matcher in of_one_type]
    finally:
        registry.steps = before
    return sorted(matchers, key=lambda matcher: (matcher.location.filename, matcher.location.line))
