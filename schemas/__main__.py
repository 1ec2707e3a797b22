"""`make schemas`: writes this folder's schemas from the models that read and write their formats."""

from __future__ import annotations

import inspect
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from tck.backends.check.result import BackendCheckResult
from tck.backends.server.command import ServeOutput
from tck.comparison.allow_list import AllowListFile
from tck.comparison.result import Comparison
from tck.conformance.discovery_result import DiscoverOutput
from tck.conformance.result import RunOutput
from tck.equivalence.captures import CaptureFile
from tck.equivalence.fixtures import FixtureFile
from tck.equivalence.result import CaptureResult, Equivalence
from tck.exploration.result import ExploreResult
from tck.files.documents import to_json
from tck.files.models import JsonOutput
from tck.files.outputs import write_whole
from tck.files.results import CommandResult
from tck.parity.gold import Snapshot
from tck.parity.result import Scorecard
from tck.providers.driver.check.result import DriverCheckResult
from tck.release_gate.baseline import Baseline
from tck.release_gate.result import GateResult, SavedBaseline
from tck.report.attachments import ObservationAttachment, RunFacts, ScenarioFacts
from tck.show.bug_report import BugReport
from tck.show.result import ShownReports
from tck.show.site.index import SiteIndex
from tck.suite.check import SuiteCheck
from tck.suite.coverage import Coverage
from tck.suite.declaration_file import DeclarationFile
from tck.suite.listing import ScenarioList, StepList
from tck.suite.mutation import MutateResult
from tck.verification.policy import PolicyFile
from tck.verification.result import VerifyResult

MODELS: dict[str, Any] = {
    "allow-list": AllowListFile,
    "attachment-observation": ObservationAttachment,
    "attachment-run": RunFacts,
    "attachment-scenario": ScenarioFacts,
    "backend-check": BackendCheckResult,
    "baseline": Baseline,
    "baseline-summary": SavedBaseline,
    "capture": CaptureFile,
    "capture-result": CaptureResult,
    "compare": Comparison,
    "declaration": DeclarationFile,
    "discover": DiscoverOutput,
    "driver-check": DriverCheckResult,
    "equivalence": Equivalence,
    "explore": ExploreResult,
    "fixture": FixtureFile,
    "gate": GateResult,
    "parity": Scorecard,
    "parity-gold": Snapshot,
    "policy": PolicyFile,
    "run": RunOutput,
    "serve": ServeOutput,
    "show": ShownReports,
    "show-cause": BugReport,
    "site-index": SiteIndex,
    "suite-check": SuiteCheck,
    "suite-coverage": Coverage,
    "suite-list": ScenarioList,
    "suite-mutate": MutateResult,
    "suite-steps": StepList,
    "verify": VerifyResult,
}


class _Plain(GenerateJsonSchema):
    """Leaves out titles, which only repeat a name, and Python's defaults."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_fields_schema(self, schema: Any) -> Any:
        described = super().model_fields_schema(schema)
        for member in described["properties"].values():
            member.pop("readOnly", None)  # pydantic says that of a computed field.
        return described

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])


def schema_of(model: Any) -> dict[str, Any]:
    is_result = inspect.isclass(model) and issubclass(model, CommandResult)
    schema = TypeAdapter(model).json_schema(
        mode="serialization" if is_result else "validation", schema_generator=_Plain
    )
    for definition in schema.get("$defs", {}).values():
        definition.pop("title", None)
    if inspect.isclass(model) and issubclass(model, JsonOutput):
        schema["required"] = list(dict.fromkeys(["version", *schema.get("required", ())]))
    title, _, description = (schema.pop("description", None) or schema["title"]).partition("\n\n")
    schema.pop("title", None)
    head = {"$schema": _Plain.schema_dialect, "title": title.removesuffix(".").replace("`", "")}
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    return head | ({"description": description} if description else {}) | schema | definitions


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        write_whole(Path(__file__).with_name(f"{name}.schema.json"), to_json(schema_of(MODELS[name])))
