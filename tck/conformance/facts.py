"""Describes a plan for its report: the stream's outline, the run's attachment and the envelope's members."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from tck.conformance.plan import RunPlan, retired_among
from tck.core.adoption import KnownDeviation
from tck.core.flags import CHANGING_FLAG
from tck.core.privacy import bounded_name, words_in, words_of
from tck.core.redaction import REDACTOR, Redactor
from tck.report.writer import Json, Outline
from tck.suite.declaration import DeclaredCapabilities, file_of
from tck.suite.definitions import BEHAVE_STEP_TYPES, PARAMETER_TYPES, Binding


def outline_of(plan: RunPlan) -> Outline:
    ids = {definition: f"d{number}" for number, definition in enumerate(plan.definitions.all)}

    def test_step(step: Json) -> Json:
        [binding] = plan.definitions.bindings(step["text"], BEHAVE_STEP_TYPES[step["type"]])
        return {
            "pickleStepId": step["id"],
            "stepDefinitionIds": [ids[binding.definition]],
            "stepMatchArgumentsLists": [{"stepMatchArguments": _matched_groups(binding)}],
        }

    pickles = {pickle["id"]: pickle for file in plan.files for pickle in file.pickles}
    cases = [
        {
            "pickleId": scenario.pickle_id,
            "testSteps": list(map(test_step, pickles[scenario.pickle_id]["steps"])),
            "facts": {"id": scenario.id, "fingerprint": scenario.fingerprint, "level": scenario.level},
        }
        for scenario in plan.scenarios
    ]
    return Outline([*_sources(plan), *_glue(ids)], cases)


def _sources(plan: RunPlan) -> Iterator[Json]:
    pickle_ids = {scenario.pickle_id for scenario in plan.scenarios}
    for file in plan.files:
        if (chosen := [pickle for pickle in file.pickles if pickle["id"] in pickle_ids]) or not file.pickles:
            yield {"source": {"uri": file.uri, "data": file.text, "mediaType": "text/x.cucumber.gherkin+plain"}}
            yield {"gherkinDocument": file.document}
            yield from ({"pickle": pickle} for pickle in chosen)


def _glue(ids: dict[Any, str]) -> Iterator[Json]:
    for name, words in PARAMETER_TYPES.items():
        flags = {"preferForRegularExpressionMatch": False, "useForSnippets": True}
        yield {"parameterType": {"id": f"type-{name}", "name": name, "regularExpressions": ["|".join(words)], **flags}}
    for definition, id in ids.items():
        source, kind = definition.expression
        reference = {"uri": definition.uri, "location": {"line": definition.line}}
        pattern = {"source": _public_text(source), "type": kind}
        yield {"stepDefinition": {"id": id, "pattern": pattern, "sourceReference": reference}}


def _matched_groups(binding: Binding) -> list[Any]:
    found = (argument for argument in binding.arguments if argument.original is not None and argument.start >= 0)
    return [{"group": {"start": a.start, "value": a.original, "children": []}} for a in found]


def run_facts(plan: RunPlan, declaration: DeclaredCapabilities) -> Json:
    """Returns the members of `RunFacts` except `tested`, which is known only after the provider has run."""
    stack, clean = plan.stack, _public_text
    deviations, missing_flags = stack.adoption.known_deviations, dict(stack.control.backend.missing_flags)
    if plan.change_problem:
        missing_flags[CHANGING_FLAG] = plan.change_problem.reason
    return {
        "suite": plan.suite.name,
        "flagsDigest": plan.suite.flags_digest,
        "partial": plan.options.partial,
        "timeouts": asdict(stack.timeouts),
        "timeoutScale": stack.scale,
        "surroundings": stack.described_surroundings,
        "baseContextKeys": list(map(clean, sorted(stack.base_context.flat()))) if stack.base_context else [],
        "inexpressible": {tag: bounded_name(clean(why)) for tag, why in declaration.inexpressible.items()},
        **({"paradigm": "client"} if stack.harness.runtime().is_client_side else {}),
        **({"driverLacks": dict(lacks)} if (lacks := stack.harness.runtime().lacks) else {}),
        "leftOut": {tag: REDACTOR.authors_text(why) for tag, why in declaration.left_out.items()},
        "dormant": list(declaration.dormant),
        "missingFlags": {key: clean(why) for key, why in missing_flags.items()},
        "deviations": [plan.deviation_facts(deviation) | _as_published(deviation) for deviation in deviations],
        **({} if stack.identity.implements is None else {"implements": stack.identity.implements}),
        **({"retired": retired} if (retired := retired_among(plan.options.only, plan.files)) else {}),
    }


def declaration_note(plan: RunPlan, declaration: DeclaredCapabilities) -> str | None:
    """Says that the declaration file does not exist, or which capabilities it does not mention."""
    if (file := file_of(plan.stack.adoption)) is None:
        return None
    if not file.exists():
        return f"{file} does not exist, so only mandatory scenarios ran. `tck run --discover --write` creates it."
    tags = " ".join(declaration.unmentioned)
    return f"Not asked, since {file} does not mention them: {tags}. `--discover --write` adds them." if tags else None


def what_was_tested(plan: RunPlan) -> dict[str, str]:
    """Returns the members of `Tested`. The envelope repeats them."""

    def clean(text: object) -> str | None:
        return bounded_name(_public_text(text)) if isinstance(text, str) else None

    stack = plan.stack
    identity, runtime, backend = stack.identity, stack.harness.runtime(), stack.control.backend
    own = None if type(backend).__module__.startswith("tck.") else f"the adopter's own {type(backend).__name__}"
    unnamed = "(no name)" if stack.harness.has("metadata") else f"{stack.adoption.name} (name not asked)"
    members = {
        "name": clean((identity.name or "").strip()) or unnamed,
        "language": runtime.language,
        "version": clean(identity.version),
        "purl": identity.purl if clean(identity.purl) == identity.purl else None,
        "configuration": stack.adoption.name,
        "sdk": bounded_name(runtime.sdk),
        "sdkVersion": bounded_name(runtime.sdk_version),
        "backend": _public_text(backend.description) if backend.description else own,
        "backendVersion": clean(backend.version),
    }
    return {name: text for name, text in members.items() if text}


def envelope_members(plan: RunPlan, declaration: DeclaredCapabilities) -> Json:
    """Returns the envelope's members that come from the adoption and the suite. The parent adds the rest."""
    adoption = plan.stack.adoption
    # An extension's scenario does not count as a test of a capability.
    examined = {
        tag for s in plan.scenarios if not s.is_extension and not plan.missing(s, declaration) for tag in s.tags
    }
    return {
        "provider": {"repository": adoption.repository and REDACTOR.authors_uri(adoption.repository)},
        "tck": {"specRevision": plan.suite.revision, "specRelease": plan.suite.release.spec_release},
        "backend": {"controlApi": plan.stack.control.backend.control_api},
        "declaration": {"declared": sorted(declaration.declared if plan.options.partial else examined)},
        "knownDeviations": list(map(_as_published, adoption.known_deviations)) or None,
    }


def _as_published(deviation: KnownDeviation) -> Json:
    """Returns a deviation's members in the envelope. The stream has them too, since no digest covers the envelope."""
    members = {
        "summary": REDACTOR.authors_text(deviation.summary),
        "capability": deviation.capability,
        "issue": deviation.issue and REDACTOR.authors_uri(deviation.issue),
    }
    return {name: member for name, member in members.items() if member is not None}


def own_words(plan: RunPlan) -> frozenset[Any]:
    """Returns the words and numbers in the suite's flags, which are never redacted."""
    flags = [*plan.suite.flags.values(), *plan.suite.extra_flags.values()]
    return words_of(flags) | words_in([[flag.key, flag.variants, flag.metadata] for flag in flags])


def _public_text(text: str) -> str:
    """Redacts secrets, but not the base context: baselines are matched by name, so a name must stay the same."""
    return Redactor(REDACTOR.secrets).text(text)
