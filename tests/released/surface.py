"""Prints the public surface of the installed provider-tck, a fact on each line. A later release may add lines only."""

import dataclasses
import enum
import inspect
import json
import subprocess
import sys
from pathlib import Path

import click
from pydantic import BaseModel

import tck
import tck.backends
import tck.pytest
import tck.reference
import tck.schemas
from tck.cli import cli

REFERENCE = ["in_process", "networked", "ReferenceProvider", "NetworkedProvider", "Store"]
ANNOTATIONS = {"$schema", "$defs", "$comment", "title", "description", "default", "examples", "discriminator"}


def python_facts(name, thing):
    yield name
    if isinstance(thing, type) and issubclass(thing, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in thing)
    elif inspect.isroutine(thing) or (isinstance(thing, type) and thing.__init__.__module__.startswith("tck.")):
        yield from signature_facts(name, thing)
    if isinstance(thing, type):
        ours = [cls for cls in thing.__mro__ if cls.__module__.startswith("tck.")]
        members = {member for cls in ours for member in vars(cls) if not member.startswith("_")}
        for member in sorted(members - set(getattr(thing, "__members__", ()))):
            yield from python_facts(f"{name}.{member}", getattr(thing, member))


def signature_facts(name, function):
    parameters = list(inspect.signature(function).parameters.values())
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name}() requires {' '.join(required) or 'nothing'}"
    for position, p in enumerate(parameters):
        place = "keyword" if p.kind is p.KEYWORD_ONLY else f"{p.kind.description} {position}"
        yield f"{name}({p.name}) {place}" + ("" if p.default is p.empty else f", default {p.default!r}")


def result_facts(name, value):
    """The attributes of what a function returns."""
    fields = vars(value) if isinstance(value, BaseModel) else [field.name for field in dataclasses.fields(value)]
    yield from (f"{name}.{member}" for member in sorted({*dir(value), *fields}) if not member.startswith("_"))


def command_facts(name, command):
    yield name
    for position, p in enumerate(command.params):
        traits = {"required": p.required, "repeatable": p.multiple or p.nargs < 0, "flag": getattr(p, "is_flag", 0)}
        for word in [*p.opts, *p.secondary_opts] if isinstance(p, click.Option) else [f"argument {position}"]:
            yield " ".join([name, word, *(trait for trait, holds in traits.items() if holds)])
            yield from (f"{name} {word} {choice}" for choice in getattr(p.type, "choices", ()))
            if isinstance(p.default, str):
                yield f"{name} {word} default {p.default}"
    for child in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from command_facts(f"{name} {child}", command.get_command(None, child))


def alternatives(schema, root, entered):
    """The plain cases that a schema allows, however it spells them, each with the references that led to it."""
    schema = {key: value for key, value in ({} if schema is True else schema).items() if key not in ANNOTATIONS}
    if (reference := schema.pop("$ref", None)) in entered:
        yield {"type": "recursive"}, entered
    elif reference:
        yield from alternatives(root["$defs"][reference.rpartition("/")[2]] | schema, root, (*entered, reference))
    elif cases := schema.pop("anyOf", None) or schema.pop("oneOf", None):
        for case in cases:
            yield from alternatives(schema | case, root, entered)
    elif "const" in schema or "enum" in schema:
        yield from (({"const": value}, entered) for value in schema.get("enum") or [schema["const"]])
    elif isinstance(schema.get("type"), list):
        for kind in schema["type"]:
            yield from alternatives(schema | {"type": kind}, root, entered)
    else:
        yield {"const": None} if schema.get("type") == "null" else schema, entered


def schema_facts(path, schema, root, entered=()):
    cases = list(alternatives(schema, root, entered))
    is_union = sum(case.get("type") == "object" for case, _ in cases) > 1
    for case, references in cases:
        if "const" in case:
            yield f"{path} = {json.dumps(case['const'])}"
            continue
        required, members = sorted(case.pop("required", ())), case.pop("properties", {})
        inner = {f".{name}": member for name, member in members.items()}
        for keyword, mark in (
            ("items", "[]"),
            ("additionalProperties", ".*"),
            ("propertyNames", " key"),
            ("not", " not"),
        ):
            if case.get(keyword) is not False and (nested := case.pop(keyword, True)) not in (True, {}):
                inner[mark] = nested
        limits = [f"{key}={json.dumps(value)}" for key, value in sorted(case.items()) if key != "type"]
        label = f"{path}<{' '.join(required)}>" if is_union and required else path
        yield " ".join(
            [f"{path}: {case.get('type', 'anything')}", *limits, *(["requires", *required] if required else [])]
        )
        for mark, nested in inner.items():
            yield from schema_facts(label + mark, nested, root, references)


def output_of(*arguments):
    command = [sys.executable, "-P", "-m", "tck", *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def facts():
    for module in (tck, tck.backends, tck.pytest, tck.reference):
        for name in REFERENCE if module is tck.reference else module.__all__:
            yield from python_facts(f"{module.__name__}.{name}", getattr(module, name))
    yield from command_facts("tck", cli)

    sample = Path(__file__).parents[2] / "reports/samples/ofrep.json"
    ran = tck.run("tck.reference:in_process", suite="core", partial=True, only="core/metadata")
    [run], verification = ran.runs, tck.verify(sample, require="mandatory")
    results = {
        "run()": ran,
        "run().runs[]": run,
        "run().runs[].report": run.report,
        "run().runs[].report.results[]": run.report.results[0],
        "verify()": verification,
        "verify().problems[]": verification.problems[0],
        "compare()": tck.compare(sample, sample),
    }
    for name, value in results.items():
        yield from result_facts(f"tck.{name}", value)

    folder = Path(tck.schemas.__file__).parent
    for path in sorted(folder.glob("*.schema.json")):
        schema = json.loads(path.read_text(encoding="utf-8"))
        yield from schema_facts(f"schema {path.name.removesuffix('.schema.json')} $", schema, schema)
    for route, methods in json.loads((folder / "control-api.openapi.json").read_text(encoding="utf-8"))[
        "paths"
    ].items():
        yield from (f"control API {verb} {route} {status}" for verb in methods for status in methods[verb]["responses"])
    yield from (f"scenario {scenario['id']}" for scenario in output_of("suite", "list")["scenarios"])
    yield from (f"step {step['pattern']}" for step in output_of("suite", "steps")["steps"])


if __name__ == "__main__":
    print(*dict.fromkeys(facts()), sep="\n")
