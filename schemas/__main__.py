"""`make schemas`: writes this folder's schemas from the models that read and write their formats."""

from __future__ import annotations

import inspect
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from tck.files.documents import to_json
from tck.files.models import JsonOutput
from tck.files.outputs import write_whole

MODELS = {
    "allow-list": "tck.comparison.allow_list:AllowListFile",
    "attachment-observation": "tck.report.attachments:ObservationAttachment",
    "attachment-run": "tck.report.attachments:RunFacts",
    "attachment-scenario": "tck.report.attachments:ScenarioFacts",
    "backend-check": "tck.backends.check.render:BackendCheckOutput",
    "baseline": "tck.release_gate.baseline:Baseline",
    "baseline-summary": "tck.release_gate.render:BaselineOutput",
    "capture": "tck.equivalence.captures:CaptureFile",
    "capture-result": "tck.equivalence.render:CaptureOutput",
    "compare": "tck.comparison.render:CompareOutput",
    "discover": "tck.conformance.render:DiscoverOutput",
    "driver-check": "tck.providers.driver.check.render:DriverCheckOutput",
    "equivalence": "tck.equivalence.render:EquivalenceOutput",
    "fixture": "tck.equivalence.fixtures:FixtureFile",
    "gate": "tck.release_gate.render:GateOutput",
    "parity": "tck.parity.render:ParityOutput",
    "parity-gold": "tck.parity.gold:Snapshot",
    "run": "tck.conformance.render:RunOutput",
    "serve": "tck.backends.server.command:ServeOutput",
    "show": "tck.show.render:ShowOutput",
    "suite-check": "tck.suite.render:CheckOutput",
    "suite-coverage": "tck.suite.render:CoverageOutput",
    "suite-list": "tck.suite.render:ListOutput",
    "suite-mutate": "tck.suite.render:MutateOutput",
    "suite-steps": "tck.suite.render:StepsOutput",
    "verify": "tck.verification.render:VerifyOutput",
}


class _Plain(GenerateJsonSchema):
    """Without what only repeats a name, or tells of Python's defaults."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])


def schema_of(model: Any) -> dict[str, Any]:
    schema = TypeAdapter(model).json_schema(schema_generator=_Plain)
    for definition in schema.get("$defs", {}).values():
        definition.pop("title", None)
    if inspect.isclass(model) and issubclass(model, JsonOutput):
        schema["required"] = ["version", *schema.get("required", ())]
    title, _, description = (schema.pop("description", None) or schema["title"]).partition("\n\n")
    schema.pop("title", None)
    head = {"$schema": _Plain.schema_dialect, "title": title.removesuffix(".").replace("`", "")}
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    return head | ({"description": description} if description else {}) | schema | definitions


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        write_whole(Path(__file__).with_name(f"{name}.schema.json"), to_json(schema_of(resolve_name(MODELS[name]))))
