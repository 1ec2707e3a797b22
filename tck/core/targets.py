"""Imports a target, `file.py` or `module` with an optional `:variable`, and finds its adoptions."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from tck.core.adoption import Adoption, secret_listeners
from tck.core.declared_secrets import declared_secrets
from tck.core.errors import SetupError, suggest, users_traceback
from tck.core.redaction import REDACTOR


def split_target(target: str) -> tuple[str, str | None]:
    source, _, variable = target.rpartition(":")
    return (source, variable) if source and variable.isidentifier() else (target, None)


def names_a_file(source: str, folder: Path = Path()) -> bool:
    """Whether the source is a path or a module's name. "acme.py" is a module if only a package acme exists."""
    if not all(part.isidentifier() for part in source.split(".")):
        return True
    if not source.endswith(".py"):
        return False
    package = importlib.machinery.PathFinder.find_spec(source.partition(".")[0], [str(folder.absolute()), *sys.path])
    return (folder / source).exists() or not (package and package.submodule_search_locations)


# Not empty while a target is being imported. A call of tck.run() would then start workers recursively.
being_imported: list[str] = []


def load_adoptions(target: str) -> dict[str, Adoption]:
    source, wanted = split_target(target)
    found = {name: value for name, value in vars(import_source(source)).items() if isinstance(value, Adoption)}
    if not found:
        raise SetupError(f"{source} has no adoption.", "Assign an Adoption(…) to a variable at its top level.")
    if wanted is None:
        first_names = {id(adoption): name for name, adoption in reversed(found.items())}
        return {name: adoption for name, adoption in found.items() if first_names[id(adoption)] == name}
    if wanted not in found:
        raise SetupError(
            f"{source} has no adoption in a variable {wanted}.{suggest(wanted, found)}", f"It has {', '.join(found)}."
        )
    return {wanted: found[wanted]}


def import_source(source: str) -> ModuleType:
    """Imports a user's file or module, and raises SetupError if its code raises.

    The redactor learns each secret as early as possible: from the source, and then from each call of `Adoption`.
    """
    path = Path(source)
    is_file = names_a_file(source)
    if is_file and not path.is_file():
        raise SetupError(f"{source} is a folder." if path.is_dir() else f"There is no file {source}.", _HINT)
    being_imported.append(source)
    secret_listeners.append(REDACTOR.learn)
    try:
        return _import_file(path.resolve()) if is_file else _import_module(source)
    except BaseException as error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_name == "<module>":
                REDACTOR.learn(declared_secrets(Path(frame.f_code.co_filename), frame.f_globals))
        if isinstance(error, SetupError):
            raise SetupError(f"{source}: {error.message}", error.hint, error.detail) from None
        if not is_file and isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            raise SetupError(f"There is no file or module {source}.", _HINT) from None
        raise SetupError(f"{source} does not import.", detail=users_traceback(error)) from None
    finally:
        secret_listeners.pop()
        being_imported.pop()


_HINT = "A target is a Python file or module that holds an Adoption, such as conformance.py or tck.reference."


def _import_module(name: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.origin:
        REDACTOR.learn(declared_secrets(Path(spec.origin)))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Imports a file as a member of its package, so that relative imports work, or else as a top-level module."""
    REDACTOR.learn(declared_secrets(path))
    root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file() or folder == folder.parent)
    sys.path.insert(0, str(root))
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    top = name.partition(".")[0]
    if root != path.parent and top not in sys.modules and "." not in path.stem:
        return importlib.import_module(name)
    if root != path.parent:
        sys.path.insert(0, str(path.parent))
    name = path.stem.replace(".", "_")
    name = f"_adoption_{name}" if name in sys.modules else name
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module
