"""Describes the members of Cucumber Messages 21 to 35 that we read. Validation drops all others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal, Required

from pydantic import ConfigDict, Field, TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, pydantic accepts no other.

# Go writes an empty list as null, so every optional member may be.
Text = str | None
NodeIds = Annotated[list[str], Field(min_length=1, max_length=2)]
Count = Annotated[int, Field(ge=0, lt=2**31, strict=False)]  # 3.0 is an integer in JSON.
Amount = Annotated[float, Field(gt=-1e15, lt=1e15)]


class _Part(TypedDict, total=False):
    __pydantic_config__ = ConfigDict(strict=True)  # type: ignore[misc]


class Product(_Part, total=False):
    name: Text


class Meta(_Part, total=False):
    protocolVersion: Text
    implementation: Product | None


class Source(_Part):
    uri: str
    data: str


class Identified(_Part):
    id: str


class Location(_Part):
    line: Count


class TableCell(_Part, total=False):
    value: str


class TableRow(_Part):
    cells: list[TableCell]


class ExampleRow(TableRow, Identified):
    location: Location


class Examples(_Part, total=False):
    description: str | None
    tags: list[Identified] | None
    tableBody: list[ExampleRow] | None


class WrittenStep(Identified):
    keyword: str
    location: Location


class WrittenScenario(Identified, total=False):
    location: Required[Location]
    name: Text
    description: Text
    tags: list[Identified] | None
    steps: list[WrittenStep] | None
    examples: list[Examples] | None


class RuleChild(_Part, total=False):
    background: WrittenScenario | None
    scenario: WrittenScenario | None


class WrittenRule(_Part, total=False):
    tags: list[Identified] | None
    children: list[RuleChild] | None


class FeatureChild(RuleChild, total=False):
    rule: WrittenRule | None


class WrittenFeature(_Part, total=False):
    name: Text
    description: Text
    tags: list[Identified] | None
    children: list[FeatureChild] | None


class GherkinDocument(_Part, total=False):
    uri: Required[str]
    feature: WrittenFeature | None


class DataTable(_Part):
    rows: list[TableRow]


class DocString(_Part, total=False):
    content: str


class Argument(_Part, total=False):
    dataTable: DataTable | None
    docString: DocString | None


class PickleStep(Identified, total=False):
    text: Required[str]
    astNodeIds: Required[NodeIds]
    argument: Argument | None


class PickleTag(_Part, total=False):
    name: Required[str]
    astNodeId: Text


class Pickle(Identified, total=False):
    uri: Required[str]
    astNodeIds: Required[NodeIds]
    name: Text
    tags: list[PickleTag] | None
    steps: list[PickleStep] | None


class Hook(Identified, total=False):
    name: Text


class TestStep(Identified, total=False):
    hookId: Text
    pickleStepId: Text
    stepDefinitionIds: list[str] | None


class _InRun(_Part, total=False):
    testRunStartedId: Text


class TestCase(Identified, _InRun, total=False):
    pickleId: Required[str]
    testSteps: list[TestStep] | None


class Duration(_Part, total=False):
    seconds: Amount
    nanos: Amount


class Thrown(_Part, total=False):
    message: Text


class Result(_Part, total=False):
    status: Required[Literal["UNKNOWN", "PASSED", "SKIPPED", "PENDING", "UNDEFINED", "AMBIGUOUS", "FAILED"]]
    message: Text
    exception: Thrown | None
    duration: Duration | None


class TestRunStarted(_Part, total=False):
    id: Text
    timestamp: Any


class TestRunHookStarted(Identified, _InRun):
    hookId: str


class TestRunHookFinished(_Part):
    testRunHookStartedId: str
    result: Result


class TestCaseStarted(Identified, total=False):
    testCaseId: Required[str]
    attempt: Count | None


class TestStepStarted(_Part):
    testCaseStartedId: str
    testStepId: str


class TestStepFinished(TestStepStarted):
    testStepResult: Result


class Attachment(_InRun, total=False):
    mediaType: Text
    body: Text
    contentEncoding: Text
    testCaseStartedId: Text
    testStepId: Text


class TestCaseFinished(_Part, total=False):
    testCaseStartedId: Required[str]
    willBeRetried: bool | None


class TestRunFinished(_InRun, total=False):
    success: Required[bool]
    exception: Thrown | None


_KINDS: dict[str, Any] = {
    "meta": Meta,
    "source": Source,
    "gherkinDocument": GherkinDocument,
    "pickle": Pickle,
    "stepDefinition": Identified,
    "hook": Hook,
    "testRunStarted": TestRunStarted,
    "testRunHookStarted": TestRunHookStarted,
    "testRunHookFinished": TestRunHookFinished,
    "testCase": TestCase,
    "testCaseStarted": TestCaseStarted,
    "testStepStarted": TestStepStarted,
    "attachment": Attachment,
    "testStepFinished": TestStepFinished,
    "testCaseFinished": TestCaseFinished,
    "testRunFinished": TestRunFinished,
    **dict.fromkeys(("parameterType", "undefinedParameterType", "parseError", "suggestion"), _Part),
    "externalAttachment": Attachment,
}

VALIDATORS: dict[str, Callable[[Any], Any]] = {
    kind: TypeAdapter(shape).validator.validate_python for kind, shape in _KINDS.items()
}
