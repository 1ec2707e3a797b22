"""Builds the Rust driver with the author's crate and versions. It writes only in the cache."""

from __future__ import annotations

import json
import os
import re
import shutil
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

import tomlkit

from tck.core.errors import AdoptionError
from tck.providers.driver.building import Builder

_SOURCES = Path(__file__).parents[1] / "rust"
_SDK = "open-feature"
_EXAMPLE = "Write: pub async fn provider(endpoint: serde_json::Value) -> Result<YourProvider, String>"
_EXPORT = re.compile(r"^pub\s+fn\s+(seed|stop|start)\b", re.MULTILINE)

Json = dict[str, Any]


def rust_command(builder: Builder, cargo: str, crate: Path) -> tuple[list[str], dict[str, str]]:
    """Returns the driver's command, and the variables that tell it the versions of the SDK and the provider."""
    if not (crate / "Cargo.toml").is_file():
        hint = "Name the folder of a library crate. A relative path starts at the adoption's file."
        raise AdoptionError(f"The driver's crate {crate} has no Cargo.toml.", hint)
    crate = crate.resolve()
    program, variables = builder.once(partial(_build, builder, cargo, crate), cargo, crate)
    return [str(program)], json.loads(variables.read_text(encoding="utf-8"))


def _build(builder: Builder, cargo: str, crate: Path, own_folder: Path) -> list[Path]:
    # Cargo runs in the crate's folder, so that the author's toolchain and .cargo/config.toml apply.
    workspace = json.loads(builder.run([cargo, "metadata", "--format-version=1", "--no-deps"], crate))
    root = Path(workspace["workspace_root"])
    package = next((it for it in workspace["packages"] if Path(it["manifest_path"]).parent == crate), None)
    if package is None:
        raise AdoptionError(f"{crate} is a workspace.", "Name the folder of the member that has `provider`.")
    with builder.cache("rust", root, cargo) as folder:
        (project := folder / package["name"]).mkdir(exist_ok=True)
        _write_if_changed(project / "Cargo.toml", tomlkit.dumps(_manifest(package, root)))
        # Cargo keeps the locked versions, and adds what only the driver needs.
        if (lock := root / "Cargo.lock").is_file() and _write_if_changed(
            project / "theirs.lock", lock.read_text("utf-8")
        ):
            shutil.copyfile(lock, project / "Cargo.lock")
        command = [cargo, "build", "--quiet", f"--manifest-path={project / 'Cargo.toml'}"]
        command += [] if builder.env.get("CARGO_TARGET_DIR") else [f"--target-dir={folder / 'target'}"]
        output = builder.run([*command, "--message-format=json-render-diagnostics"], crate, _hint, _without_json)
        artifacts = [
            json.loads(line) for line in output.splitlines() if line.startswith('{"reason":"compiler-artifact"')
        ]
        program = Path(artifacts[-1]["executable"])
        copy = Path(shutil.copy(program, own_folder))
        locked = tomllib.loads((project / "Cargo.lock").read_text(encoding="utf-8"))["package"]
    (variables := own_folder / "variables.json").write_text(json.dumps(_versions(package, locked)), encoding="utf-8")
    return [copy if os.access(copy, os.X_OK) else program, variables]  # The temporary folder may be mounted noexec.


def _manifest(package: Json, root: Path) -> Json:
    crate = Path(package["manifest_path"]).parent
    library = next((it for it in package["targets"] if {"lib", "rlib"} & set(it["kind"])), None)
    sdk = next((it for it in package["dependencies"] if it["name"] == _SDK and it["kind"] is None), None)
    if library is None or sdk is None:
        lacking = "a library, such as src/lib.rs" if library is None else f"{_SDK} under [dependencies]"
        raise AdoptionError(f"The crate {crate} needs {lacking}.", _EXAMPLE)
    exports = set(_EXPORT.findall(Path(library["src_path"]).read_text(encoding="utf-8", errors="replace")))
    manifest = tomllib.loads((_SOURCES / "Cargo.toml").read_text(encoding="utf-8"))
    manifest["bin"] = [{"name": f"tck-driver-{package['name']}", "path": str(_SOURCES / "src/main.rs")}]
    manifest["features"]["default"] = ["seed"] * ("seed" in exports) + ["outage"] * bool(exports - {"seed"})
    manifest["dependencies"]["adoption"] = {"package": package["name"], "path": str(crate)}
    manifest["dependencies"][_SDK] = _source_of(sdk)
    # Only those of the workspace that is being built count.
    patches = tomllib.loads((root / "Cargo.toml").read_text(encoding="utf-8")).get("patch", {})
    for patch in (patch for source in patches.values() for patch in source.values() if "path" in patch):
        patch["path"] = str(root / patch["path"])
    return manifest | ({"patch": patches} if patches else {})


def _source_of(dependency: Json) -> Json:
    """Returns a manifest's entry for the same source, so that the driver and the provider share one SDK."""
    if "path" in dependency:
        return {"path": dependency["path"]}
    if dependency["source"].startswith("git+"):
        url, _, reference = dependency["source"].removeprefix("git+").partition("?")
        return {"git": url, **dict([reference.split("=", 1)] if reference else [])}
    return {"version": dependency["req"], **({"registry-index": index} if (index := dependency["registry"]) else {})}


def _versions(package: Json, locked: list[Json]) -> dict[str, str]:
    """Finds the SDK's version, and the provider's package: the crate's one dependency that also uses the SDK."""

    def dependencies(entry: Json) -> list[Json]:
        named = [text.split()[:2] for text in entry.get("dependencies", ())]
        return [it for it in locked if [it["name"]] in named or [it["name"], it["version"]] in named]

    direct = dependencies(next(it for it in locked if it["name"] == package["name"] and "source" not in it))
    variables = {"TCK_RUST_SDK": next(it["version"] for it in direct if it["name"] == _SDK)}
    match [it for it in direct if any(other["name"] == _SDK for other in dependencies(it))]:
        case [{"name": name, "version": version} as provider]:
            purl = f"pkg:cargo/{name}@{version}" if provider.get("source", "").startswith("registry+") else None
            variables["TCK_RUST_PACKAGE"] = json.dumps({"version": version, "purl": purl})
    return variables


def _write_if_changed(path: Path, text: str) -> bool:
    """Leaves an unchanged file alone, since cargo goes by its time. Returns whether it wrote."""
    if is_changed := not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
    return is_changed


def _without_json(output: str) -> str:
    lines = [line for line in output.splitlines() if not line.startswith('{"reason":')]
    first_error = next((number for number, line in enumerate(lines) if line.startswith("error")), 0)
    return "\n".join(lines[first_error:])


def _hint(output: str) -> str | None:
    if "could not compile `provider-tck-driver`" in output:
        return f"The driver needs {_SDK} 0.2.7 or later, the same that the provider uses, and a factory. {_EXAMPLE}"
    return None
