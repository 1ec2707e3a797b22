import pydantic
import pytest

from tck import Adoption, Capability, KnownDeviation, SetupError
from tck.core.capabilities import DECLARABLE, Need
from tck.report.envelope import Declaration, Deviation
from tck.suite.declaration import settle


def settled(capabilities, tags=frozenset(DECLARABLE), abilities=frozenset(Need), limits=None, **arguments):
    return settle(Adoption("a", None, None, capabilities=capabilities, **arguments), tags, abilities, limits or {})


def test_no_selection_yields_a_reserved_capability():
    for selection in (Capability.declarable(), Capability.declarable_except("@object", Capability.CACHING)):
        assert Capability.VARIANTS in set(selection)
        assert Capability.CACHING not in set(selection)
        assert "@caching" not in settled(selection).declared


@pytest.mark.parametrize("naming", [{"@caching"}, Capability.declarable() | {Capability.CACHING}])
def test_naming_a_reserved_capability_fails_at_once(naming):
    with pytest.raises(SetupError, match="@caching is reserved"):
        Adoption("a", None, None, capabilities=naming)


def test_neither_a_deviation_nor_the_envelope_can_hold_a_reserved_capability():
    with pytest.raises(SetupError, match="reserved"):
        KnownDeviation("s", capability=Capability.CACHING)
    with pytest.raises(pydantic.ValidationError, match="reserved"):
        Declaration(declared=["@caching"])
    with pytest.raises(pydantic.ValidationError, match="reserved"):
        Deviation(summary="s", capability="@caching")


def test_a_selection_leaves_out_what_cannot_be_exercised_and_says_why():
    withheld = [KnownDeviation("broken", capability="@variants")]
    selection = Capability.declarable_except("@lifecycle")
    result = settled(selection, abilities={Need.DEAD}, limits={"@async": "no twin"}, known_deviations=withheld)
    assert result.left_out["@stale"] == "the backend cannot stop and start"
    assert result.left_out["@unavailable"] == "its scenarios also carry @lifecycle"
    assert "withholds" in result.left_out["@variants"]
    assert not {"@stale", "@unavailable", "@variants", "@async", "@lifecycle"} & result.declared
    assert "@object" in result.declared


@pytest.mark.parametrize(
    ("naming", "arguments", "said", "line"),
    [
        ({"object"}, {}, "Did you mean @object?", '{"@object"}'),
        (Capability.declarable_except("@stael"), {}, "Did you mean @stale?", 'Capability.declarable_except("@stale")'),
        ({"@events", "@stale"}, {"abilities": set()}, "the backend cannot stop and start", '{"@events"}'),
        ({"@async"}, {"limits": {"@async": "no twin"}}, "no twin", "set()"),
        ({"@unavailable"}, {}, "also carry @lifecycle", '{"@lifecycle", "@unavailable"}'),
        ({"@object"}, {"known_deviations": [KnownDeviation("s", capability="@object")]}, "withholds", "set()"),
    ],
)
def test_a_refusal_comes_with_a_line_that_would_be_accepted(naming, arguments, said, line):
    with pytest.raises(SetupError) as raised:
        settled(naming, **arguments)
    assert said in raised.value.message
    assert raised.value.hint.endswith(f"capabilities={line},")
    settled(eval(line), **arguments)


def test_a_set_declares_only_the_capabilities_that_it_names():
    assert settled({"@backend-faults"}).declared == {"@backend-faults"}
    assert settled({"@backend-faults", "@reply-fields"}).declared == {"@backend-faults", "@reply-fields"}


def test_a_tag_that_the_suite_merely_lacks_is_dormant():
    result = settled({"@object", "@tracking"}, tags={"@object"})
    assert (result.declared, result.dormant) == ({"@object"}, ("@tracking",))
