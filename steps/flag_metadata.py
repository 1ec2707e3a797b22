"""Steps that check a flag's metadata."""

from behave import then, use_step_matcher

from tck.conformance.scenario import StepContext, expect, expect_members, is_flat
from tck.core.symptoms import Symptom
from tck.core.values import same, show

use_step_matcher("cucumber")


@then("the flag metadata should be flat")
def metadata_is_flat(context: StepContext) -> None:
    metadata = context.tck.evaluation.metadata
    expected = "flag metadata whose values are booleans, strings or numbers"
    expect(
        context.tck.evaluation,
        is_flat(metadata),
        expected,
        Symptom.METADATA_NOT_FLAT,
        observed=f"flag metadata {show(metadata)}",
    )


@then("the answer should have some flag metadata")
def has_metadata(context: StepContext) -> None:
    evaluation, name = context.tck.evaluation, "flag metadata"
    expect(evaluation, bool(evaluation.metadata), f"some {name}", Symptom.DETAIL_WRONG, name, f"no {name} at all")


@then("the flag metadata should be the flag's")
def metadata_is_the_flags(context: StepContext) -> None:
    """Expects each member of the flag's metadata. The provider may add others."""
    state = context.tck
    expect_members(state.evaluation, state.evaluation.metadata, state.flag().metadata, "flag metadata")


@then("the flag metadata should be the flag's in the end")
def metadata_becomes_the_flags(context: StepContext) -> None:
    state = context.tck
    wanted = state.flag().metadata

    def has_arrived(metadata: object) -> bool:
        return isinstance(metadata, dict) and all(same(metadata.get(key), value) for key, value in wanted.items())

    latest = state.poll(lambda: state.harness.evaluate([state.request])[0], lambda e: has_arrived(e.metadata))
    state.record(latest)
    metadata_is_the_flags(context)


@then('the flag metadata should have no "{}"')
def metadata_lacks(context: StepContext, key: str) -> None:
    metadata = context.tck.evaluation.metadata
    holds = not isinstance(metadata, dict) or key not in metadata
    expected, observed = f"no {show(key)}, which is another flag's", f"flag metadata {show(metadata)}"
    expect(context.tck.evaluation, holds, expected, Symptom.OTHER_FLAGS_METADATA, observed=observed)
