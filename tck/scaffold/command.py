"""`tck init`: writes one of the templates in starters/."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import click
import jinja2

from tck.core.adoption import Adoption
from tck.core.errors import SetupError
from tck.files.outputs import write_whole
from tck.output.document import Block, Line, Verbatim
from tck.output.printing import print_text

_WORKFLOW = Path(".github/workflows/conformance.yml")
_UNKNOWN_ACTION = "OWNER/provider-tck@main"


@dataclass(frozen=True)
class _Kind:
    """A kind of starter. `needs` installs its example provider. `companion` is a second file and its template.

    `project` is the language's build file, which is written only where there is no project yet.
    """

    needs: str | None = None
    companion: tuple[str, str] | None = None
    project: str | None = None


_GRADLE = "gradle testClasses  # and write sourceSets.test.runtimeClasspath.asPath to build/classpath.txt"
_OFREP = "pip install openfeature-provider-ofrep"
_WEB = "npm install --save-dev @openfeature/web-sdk esbuild playwright-core"
_KINDS = {
    "stub": _Kind(None, ("acme_provider.py", "acme_provider.py")),
    "in-process": _Kind(),
    "ofrep": _Kind(_OFREP),
    "flagd": _Kind("pip install openfeature-provider-flagd"),
    "testbed": _Kind(_OFREP),
    "compose": _Kind(_OFREP, ("testbed.compose.yaml", "compose.yaml")),
    "node": _Kind("npm install @openfeature/server-sdk", ("provider.mjs", "provider.mjs")),
    "web": _Kind(_WEB, ("provider.mjs", "provider.mjs")),
    "go": _Kind("go mod tidy", ("conformance/provider.go", "provider.go"), "go.mod"),
    "java": _Kind(None, ("src/test/java/conformance/ProviderFactory.java", "ProviderFactory.java"), "pom.xml"),
    "rust": _Kind(None, ("conformance/src/lib.rs", "lib.rs")),
}
_KIND_CHOICE = click.Choice(list(_KINDS))


@dataclass(frozen=True)
class _Starter:
    """The files that `tck init` wrote or `kept`. `unknown_action` is a placeholder for the user to replace."""

    target: Path
    written: list[Path]
    kept: list[Path]
    needs: str | None
    unknown_action: str | None


@click.command("init")
@click.argument("kind", type=_KIND_CHOICE, required=False)
@click.option("--name", help="The name of the adoption and its report. Default: the folder's name.")
@click.option(
    "-o", "--output", default="conformance.py", type=click.Path(), metavar="FILE", help="Default: conformance.py."
)
@click.option("--workflow", is_flag=True, help="Write a GitHub Actions workflow too.")
def command(kind: str | None, name: str | None, output: str, workflow: bool) -> None:
    """Write a working adoption to start from.

    It never overwrites a file. The kinds of provider are:

    \b
      stub        calls a vendor's HTTP API, or follows its stream
      in-process  needs no server (the default)
      ofrep       speaks OFREP, to the embedded server
      flagd       speaks flagd's gRPC, to the embedded server
      testbed     needs a server of your own
      compose     needs a Docker Compose project
      node        is written for Node.js
      web         is client-side, for a browser
      go          is written in Go
      java        is written in Java, with Maven or Gradle
      rust        is written in Rust

    \b
    Example:
      tck init ofrep --workflow
    """
    if kind is None and sys.stdin.isatty() and sys.stdout.isatty() and not Path(output).exists():
        kind = click.prompt("Kind of provider", type=_KIND_CHOICE, default="in-process", err=True)
    starter = _write_starter(kind or "in-process", Path(output), name, workflow=workflow)
    print_text(_document(starter))


def _write_starter(kind: str, target: Path, name: str | None, *, workflow: bool) -> _Starter:
    name = name or re.sub(r"[^a-z0-9]+", "-", Path.cwd().name.lower()).strip("-") or "provider"
    Adoption(name, None, None)  # Raises for a name that a run would refuse.
    if target.suffix != ".py" or not re.fullmatch(r"[\w./ -]+", target.as_posix()):
        raise SetupError(f"{target} is not a valid name for an adoption's file.", "Give a plain path that ends in .py.")
    chosen, action = _KINDS[kind], _action()
    templates = {target: f"{kind}.py"}
    if chosen.companion:
        templates[target.parent / chosen.companion[0]] = chosen.companion[1]
    if kind == "rust":  # A crate of its own, which depends on the author's.
        templates[target.parent / "conformance/Cargo.toml"] = "Cargo.toml"
    is_gradle = kind == "java" and any(target.parent.glob("build.gradle*")) and not _has_project(target, "pom.xml")
    if chosen.project and not is_gradle and not _has_project(target, chosen.project):
        templates[target.with_name(chosen.project)] = chosen.project
        if kind == "go":  # With the checksums, the new module builds as it is.
            templates[target.with_name("go.sum")] = "go.sum"
    present = [path for path in templates if os.path.lexists(path)]
    kept = present if workflow and target in present else []  # Only the workflow is wanted.
    templates = ({} if kept else templates) | ({_WORKFLOW: "workflow.yml"} if workflow else {})
    if taken := next(filter(os.path.lexists, templates), None):
        raise SetupError(f"{taken} is there already, so nothing was written.", "Move it, or choose another --output.")

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("starters"))
    starters = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    starters.globals |= {"kind": kind, "name": name, "file": target.as_posix(), "action": action}
    starters.globals |= {"companion": chosen.companion and chosen.companion[0], "install": _install_command(kind)}
    starters.globals["declaration"] = target.with_suffix(".toml").name
    starters.globals["gradle"] = is_gradle
    starters.globals["gated"] = Path("baseline.json").is_file() and Path("budget.toml").is_file()
    for path, template in templates.items():
        write_whole(path, starters.get_template(f"{template}.jinja").render())
    needs = _GRADLE if is_gradle else None if "go.sum" in templates.values() else chosen.needs
    return _Starter(target, list(templates), kept, needs, action if workflow and action == _UNKNOWN_ACTION else None)


def _has_project(target: Path, build_file: str) -> bool:
    """Whether the target is in a project already. A Go module includes its subfolders; a Maven project does not."""
    folders = target.absolute().parents if build_file == "go.mod" else [target.parent]
    return any((folder / build_file).is_file() for folder in folders)


def _install_command(kind: str) -> str:
    if kind in ("node", "web"):
        return "npm install"
    if kind in ("go", "java", "rust"):
        return ""  # The driver's build downloads the dependencies.
    own = ["pip install ."] if Path("pyproject.toml").exists() or Path("setup.py").exists() else []
    return " && ".join([*own, *filter(None, [_KINDS[kind].needs])]) or "pip install openfeature-sdk"


def _action() -> str:
    """The repository and commit that this tool was installed from, if that was GitHub."""
    try:
        origin = json.loads(metadata.distribution("provider-tck").read_text("direct_url.json") or "")
        repository = re.search(r"github\.com[/:]([\w.-]+/[\w.-]+?)(\.git)?/?$", origin["url"])
        return f"{repository[1]}@{origin['vcs_info']['commit_id']}" if repository else _UNKNOWN_ACTION
    except (ValueError, KeyError, metadata.PackageNotFoundError):
        return _UNKNOWN_ACTION


def _document(starter: _Starter) -> list[Block]:
    blocks: list[Block] = [Line(f"Kept {path}") for path in starter.kept]
    blocks += [Line(f"Wrote {path}", "good") for path in starter.written]
    if starter.unknown_action:
        blocks.append(
            Line(f"In {_WORKFLOW}, replace {starter.unknown_action} with where you get provider-tck.", "doubt")
        )
    if starter.kept:
        return blocks
    run = shlex.join(["tck", "run", str(starter.target)])
    commands = [*filter(None, [starter.needs]), f"{run} --discover --write"]
    commands.append(f"{run} --expect-deviations --report-dir reports")
    return [
        *blocks,
        Line("It runs as it is, on an example provider. Put yours in its place, and then record what it can do:"),
        Verbatim("\n".join(commands)),
    ]
