"""Where a Python provider runs makes no difference to its outcomes.

EVERY_SCENARIO=1 runs the whole suite on each defect, the networked ones too. That takes minutes.
"""

import os

import pytest

from tck.worker.pool import Worker

EVERYTHING = bool(os.environ.get("EVERY_SCENARIO"))
SHARES = 3  # So that xdist can spread the work.


@pytest.mark.timeout(3600 if EVERYTHING else 600)
@pytest.mark.parametrize("networked", [False, True] if EVERYTHING else [False])
@pytest.mark.parametrize("share", range(SHARES))
def test_the_reference_and_every_defect_have_the_same_outcomes_through_a_driver(tmp_path, networked, share):
    with Worker("tck.reference") as worker:
        found = worker.call(
            "support.defect_trials:both_ways",
            folder=str(tmp_path),
            networked=networked,
            everything=EVERYTHING,
            share=share,
            shares=SHARES,
        )
    # Behind a driver nothing evaluates while the module's own `seed` runs, as docs/commands.md says.
    if both := found.pop("empty-for-a-moment", None):
        assert [any(failures.values()) for failures in both] == [True, False]
    # A race can slip through any one scenario by luck, so for those it is enough that each way catches it.
    differences = {
        name: ids
        for name, (in_process, through_driver) in found.items()
        if (ids := {id for id, _ in in_process.items() ^ through_driver.items()})
        and not (all("/concurrency/" in id for id in ids) and any(in_process.values()) and any(through_driver.values()))
    }
    assert differences == {}
    if share == 0:
        reference, _ = found.pop("reference")
        assert reference and not any(reference.values())
    assert found and [name for name, (in_process, _) in found.items() if not any(in_process.values())] == []
