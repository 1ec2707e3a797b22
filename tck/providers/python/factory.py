"""Calls an adoption's factory, tells its errors from the provider's, and finds the provider's package."""

from __future__ import annotations

import inspect
import json
import re
import sys
import traceback
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from openfeature.provider import AbstractProvider

from tck.core.adoption import Endpoint
from tck.core.errors import AdoptionError, SetupError, users_traceback
from tck.providers.harness import Package

Factory = Callable[[Endpoint], Any]


def _is_provider(candidate: object) -> bool:
    return hasattr(type(candidate), "resolve_boolean_details") or hasattr(candidate, "resolve_boolean_details")


def checked_factory(argument: str, given: Any) -> Factory:
    """Checks a factory, and returns it as a function of the endpoint. It may also take no argument."""
    if not callable(given):
        what = "a provider" if _is_provider(given) else f"a {type(given).__name__}"
        hint = f"Each scenario gets a new provider, so write {argument}=lambda endpoint: YourProvider(…)."
        raise AdoptionError(f"{argument}= takes a function, and was given {what}.", hint)
    if inspect.iscoroutinefunction(given):
        raise AdoptionError(f"{argument}= takes an ordinary function, not an async one.")
    if isinstance(given, type) and hasattr(given, "resolve_boolean_details") and not _class_takes_endpoint(given):
        if not _accepts(given):
            hint = f"Write {argument}=lambda endpoint: {given.__name__}(…), with the arguments that it needs."
            raise AdoptionError(f"{argument}= was given the class {given.__name__}, which takes no endpoint.", hint)
        return lambda endpoint: given()
    if _accepts(given) and not _accepts(given, None):
        return lambda endpoint: given()
    if not _accepts(given, None):
        raise AdoptionError(f"{argument}= must take one argument, the endpoint.")
    return lambda endpoint: given(endpoint)


def make_provider(factory: Factory, endpoint: Endpoint) -> Any:
    """Calls the factory. An exception becomes a SetupError, unless it passed through the provider's own code."""
    try:
        provider = factory(endpoint)
    except SetupError:
        raise
    except Exception as error:
        if any(_is_providers_method(frame) for frame, _ in traceback.walk_tb(error.__traceback__)):
            raise
        raise AdoptionError("The provider factory failed.", detail=users_traceback(error)) from None
    if isinstance(provider, type) or not _is_provider(provider):
        what = f"the class {provider.__name__}" if isinstance(provider, type) else type(provider).__name__
        raise AdoptionError(
            f"The provider factory returned {what}, not a provider.", "Is a `return` or a call missing?"
        )
    return provider


def optional_members(provider: Any) -> list[str]:
    """Returns the optional methods that the provider overrides with a body that is not empty."""

    def has(name: str) -> bool:
        function = getattr(getattr(provider, name, None), "__func__", getattr(provider, name, None))
        code = getattr(function, "__code__", None)
        is_empty = code is not None and not code.co_names and len(code.co_code) <= len(_nothing.__code__.co_code) + 2
        return function is not None and function is not getattr(AbstractProvider, name, None) and not is_empty

    members = {"async": "resolve_boolean_details_async"}
    return [name for name in ("initialize", "shutdown", "track", *members) if has(members.get(name, name))]


def _nothing() -> None:
    pass


def _class_takes_endpoint(cls: type) -> bool:
    """Whether the first parameter expects an Endpoint. That of a published class is usually a URL or a key."""
    first = next(iter(inspect.signature(cls).parameters.values()), None)
    is_in_a_loose_file = not getattr(sys.modules.get(cls.__module__), "__package__", None)
    if first is None or first.kind in (first.VAR_POSITIONAL, first.VAR_KEYWORD):
        return False
    is_required = first.default is first.empty
    return "Endpoint" in str(first.annotation) or (is_in_a_loose_file and (first.name == "endpoint" or is_required))


def _is_providers_method(frame: Any) -> bool:
    owner = frame.f_locals.get("self", frame.f_locals.get("cls"))
    return hasattr(owner if isinstance(owner, type) else type(owner), "resolve_boolean_details")


def _accepts(function: Callable[..., Any], *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:
        pass  # Some built-in functions have no signature.
    return True


def package_of(cls: type) -> Package:
    if (found := _distribution_of(cls)) is None or not found.version:
        return Package()
    name = re.sub(r"[-_.]+", "-", found.name or "").lower()
    return Package(found.version, f"pkg:pypi/{name}@{quote(found.version)}" if name else None)


def _distribution_of(cls: type) -> Any:
    """Returns the distribution that contains the class's file, or None for a class in a loose script.

    It goes by the file, since many providers share the package name `openfeature`.
    """
    module = sys.modules.get(cls.__module__)
    if not (name := getattr(module, "__file__", None)):
        return None
    file = Path(name).resolve()
    roots = [root for root in (Path(entry).resolve() for entry in sys.path) if file.is_relative_to(root)]
    for root in roots:
        entry = f"\n{file.relative_to(root).as_posix()},"
        for distribution in metadata.distributions(path=[str(root)]):
            if entry in f"\n{distribution.read_text('RECORD') or ''}":
                return distribution
    if not getattr(module, "__package__", None) or {"site-packages", "tests", "test"} & set(file.parts):
        return None
    editable = {
        folder: d for d in metadata.distributions() if (folder := _editable_folder(d.read_text("direct_url.json")))
    }
    nearest = next((folder for folder in file.parents if folder in editable), None)
    return editable[nearest] if nearest else None


def _editable_folder(direct_url: str | None) -> Path | None:
    try:
        origin = json.loads(direct_url or "")
        return Path(unquote(urlsplit(origin["url"]).path)).resolve() if origin["dir_info"]["editable"] else None
    except (ValueError, KeyError, TypeError):
        return None
