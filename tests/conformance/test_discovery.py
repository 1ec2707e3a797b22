"""What `--discover` offers, and what it keeps on record."""

import pytest

from tck import Timeouts
from tck.conformance.waits import Waits

from support import tck
from support.adoptions import adoption

QUICK = "Timeouts(event=0.1, quiet=0.05, call=2)"
DEFECTS = "from tck.reference.defects import calling, context, details, lifecycle, values, caches\n"


def discover(folder, code, **arguments):
    [found] = tck("run", adoption(folder, code, timeouts=QUICK, **arguments), "--discover", "--format", "json").json[
        "adoptions"
    ]
    pasted = folder / "conformance.py"
    pasted.write_text(pasted.read_text().rstrip().removesuffix(")") + f",\n{found['source']}\n)")
    done = tck("run", pasted, "--expect-deviations")
    assert done.code == 0, done.out + done.err
    return found


@pytest.mark.parametrize(
    ("defect", "capability", "harm", "evidence"),
    [
        ("calling.TrackSendsRawDetails", "@tracking", "crash", "its track raised TypeError"),
        ("lifecycle.NoSecondLife", "@reinitialization", "crash", "the channel is closed"),
        ("details.DisabledIsAnError", "@disabled-flags", "signal", "the flag is disabled"),
        ("caches.CacheHitIsShared", "@isolation", "wrong-value", "it differs at .changed-by-the-caller"),
    ],
)
def test_a_crash_or_a_wrong_implementation_is_one_deviation_with_its_evidence(
    tmp_path, defect, capability, harm, evidence
):
    found = discover(tmp_path, f"{DEFECTS}Provider = {defect}")
    [deviation] = found["deviations"]
    assert (capability in found["capabilities"], deviation["harm"]) == (True, harm)
    assert evidence in deviation["summary"]


def test_what_the_provider_does_not_implement_is_not_offered(tmp_path):
    code = """
    from tck.reference.provider import TypedProvider
    class Provider(TypedProvider):
        get_metadata, find, choose = ReferenceProvider.get_metadata, ReferenceProvider.find, ReferenceProvider.choose
        def __init__(self, store):
            self.flags = store.flags
        def resolve(self, *arguments):
            return replace(ReferenceProvider.resolve(self, *arguments), variant=None)
        def shutdown(self):
            "Nothing to do."
    """
    found = discover(tmp_path, code, backend="InProcess(store.seed)")
    absent = {"@tracking", "@hooks", "@lifecycle", "@clean-shutdown", "@async", "@events", "@live-updates", "@variants"}
    assert (absent & {*found["capabilities"]}, found["deviations"]) == (set(), [])
    assert absent <= {one["capability"] for one in found["leftOut"]}
    assert {"@object", "@targeting", "@isolation"} <= {*found["capabilities"]}


def test_a_provider_that_follows_changes_gets_as_long_as_in_a_run():
    waits = Waits(short=0.1, usual=2, stretch=6)
    assert waits.limit("stale", 2) == 2
    waits.note("changed answer", 0.5)
    assert waits.limit("stale", 2) == Timeouts().event
