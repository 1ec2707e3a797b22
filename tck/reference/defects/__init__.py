"""Providers that are each wrong in one way. `tck suite mutate` checks that the scenarios catch them.

A defect is a subclass of a reference provider. Its docstring says what is wrong. One that would be slow to run on the
whole suite lists the scenarios to try in `only`, as ids or globs. A name that starts with "_" is a helper.
"""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import re
from dataclasses import dataclass
from types import ModuleType

from tck.reference.provider import TypedProvider
from tck.suite.scenarios import Scenario


@dataclass(frozen=True)
class Defect:
    name: str
    summary: str
    provider: type[TypedProvider]
    only: tuple[str, ...]

    def is_for(self, scenario: Scenario) -> bool:
        return not self.only or any(map(scenario.is_named_by, self.only))


def defects_in(module: ModuleType) -> list[Defect]:
    return [
        Defect(
            re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower(),
            inspect.cleandoc(vars(cls).get("__doc__") or name).partition("\n")[0],
            cls,
            (only,) if isinstance(only := getattr(cls, "only", ()), str) else tuple(only),
        )
        for name, cls in vars(module).items()
        if isinstance(cls, type) and issubclass(cls, TypedProvider) and cls.__module__ == module.__name__
        if not name.startswith("_")
    ]


def our_defects() -> list[Defect]:
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return [defect for module in modules for defect in defects_in(module)]
