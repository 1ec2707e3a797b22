"""Imports a target, `file.py` or `module` with an optional `:variable`, and finds its adoptions."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from tck.core.adoption import Adoption
from tck.core.errors import SetupError, suggest, users_traceback


def split_target(target: str) -> tuple[str, str | None]:
    source, _, variable = target.rpartition(":")
    return (source, variable) if source and variable.isidentifier() else (target, None)


def names_a_file(source: str, folder: Path = Path()) -> bool:
    """Otherwise it is a module's dotted name. "acme.py" is one only if there is no such file, and acme is a package."""
    if not all(part.isidentifier() for part in source.split(".")):
        return True
    if not source.endswith(".py"):
        return False
    package = importlib.machinery.PathFinder.find_spec(source.partition(".")[0], [str(folder.absolute()), *sys.path])
    return (folder / source).exists() or not (package and package.submodule_search_locations)


# Set while a target is being imported, when a call of tck.run() would start workers without end.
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
    """A user's file or module. What its code raises comes as a SetupError."""
    path = Path(source)
    is_file = names_a_file(source)
    if is_file and not path.is_file():
        raise SetupError(f"{source} is a folder." if path.is_dir() else f"There is no file {source}.", _HINT)
    being_imported.append(source)
    try:
        return _import_file(path.resolve()) if is_file else _import_module(source)
    except SetupError as error:
        raise SetupError(f"{source}: {error.message}", error.hint, error.detail) from None
    except BaseException as error:
        if not is_file and isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
            raise SetupError(f"There is no file or module {source}.", _HINT) from None
        raise SetupError(f"{source} does not import.", detail=users_traceback(error)) from None
    finally:
        being_imported.pop()


_HINT = "A target is a Python file or module that holds an Adoption, such as conformance.py or tck.reference."


def _import_module(name: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """As a member of its package if it is in one, so that relative imports work. Otherwise as a script would be."""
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
