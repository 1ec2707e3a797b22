"""A stream's pickles as scenarios, where their references to its Gherkin documents resolve."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from tck.core.values import show
from tck.report.problems import Code
from tck.report.stream import Stream
from tck.suite.compiling import Budget, cost_of
from tck.suite.scenarios import Scenario, plain_uri, scenarios_of

Node = tuple[str, Any]  # Its kind, and itself.


def scenarios_in(stream: Stream) -> dict[str, Scenario]:
    """By pickle id. Raises TooLarge."""
    budget = Budget()
    by_uri = defaultdict(list)
    for pickle in stream.pickles.values():
        by_uri[plain_uri(pickle.body["uri"])].append(pickle)
    scenarios: dict[str, Scenario] = {}
    for uri, pickles in by_uri.items():
        if uri not in stream.documents:
            stream.problems.add(Code.DANGLING_REFERENCE, pickles[0].line, f"There is no gherkinDocument for {uri}.")
            continue
        line, document = stream.documents[uri]
        nodes = list(_nodes(document.get("feature") or {}))
        if len(by_id := dict(nodes)) < len(nodes):
            [(id, _)] = Counter(id for id, _ in nodes).most_common(1)
            stream.problems.add(Code.DUPLICATE_ID, line, f"The document has several nodes with the id {show(id)}.")
            continue
        whole = []
        for line, pickle in pickles:
            if dangling := _dangling(pickle, by_id):
                stream.problems.add(Code.DANGLING_REFERENCE, line, f"The document of {uri} has no {dangling}.")
            else:
                budget.spend(sum(_cost(by_id[id][1]) for id in pickle["astNodeIds"]))
                budget.spend(sum(len(by_id[s["astNodeIds"][0]][1]["keyword"]) for s in pickle.get("steps") or ()))
                whole.append(pickle)
        scenarios |= {scenario.pickle_id: scenario for scenario in scenarios_of(document, whole)}
    return scenarios


def _nodes(node: Any) -> Iterator[tuple[str, Node]]:
    """Everything that a pickle can refer to, with its id."""
    for member, kind in (("tags", "tag"), ("steps", "step"), ("tableBody", "row")):
        for part in node.get(member) or ():
            yield part["id"], (kind, part)
    for examples in node.get("examples") or ():
        yield from _nodes(examples)
    for child in node.get("children") or ():
        if child.get("rule"):
            yield from _nodes(child["rule"])
        elif part := child.get("scenario") or child.get("background"):
            yield part["id"], ("scenario" if child.get("scenario") else "background", part)
            yield from _nodes(part)


def _cost(node: Any) -> int:
    """Of making a scenario from it, which any number of pickles may ask for."""
    cells = sum(10 + len(cell.get("value", "")) for cell in node.get("cells", ()))
    return cells + len(node.get("name") or "") + cost_of(node.get("description") or "")


def _dangling(pickle: Any, nodes: Mapping[str, Node]) -> str | None:
    references = list(zip(pickle["astNodeIds"], ("scenario", "row"), strict=False))
    for step in pickle.get("steps") or ():
        references += zip(step["astNodeIds"], ("step", "row"), strict=False)
    references += ((tag["astNodeId"], "tag") for tag in pickle.get("tags") or () if tag.get("astNodeId"))
    for id, kind in references:
        if id not in nodes or nodes[id][0] != kind:
            return f"{kind} {show(id)}"
    return None
