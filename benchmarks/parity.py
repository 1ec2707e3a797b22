"""What `tck parity` costs in memory, and for each evaluation.

The provider is as quick as one can be, so that nothing hides our own share of the time.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import TCK, Figure, process, side_by_side

_TIMED_SUBJECTS = 100_000
_EVALUATIONS = 110_000  # A tenth of the subjects are asked twice.

_ADOPTION = """
from zlib import crc32

from openfeature.flag_evaluation import FlagResolutionDetails
from openfeature.provider.no_op_provider import NoOpProvider

class Hashing(NoOpProvider):
    def resolve_boolean_details(self, flag_key, default_value, evaluation_context=None):
        return FlagResolutionDetails(crc32(evaluation_context.targeting_key.encode()) % 10 == 0)

if __name__ == "__main__":
    import sys

    from openfeature import api
    from openfeature.evaluation_context import EvaluationContext

    getattr(api, "set_provider_and_wait", api.set_provider)(Hashing())
    ask = api.get_client().get_boolean_details
    for number in range(int(sys.argv[1])):
        ask("flag", False, EvaluationContext(f"user-{number}"))
else:
    from tck import Adoption
    from tck.backends import Unmanaged

    adoption = Adoption(name="hashing", backend=Unmanaged(), provider=lambda endpoint: Hashing())
"""
_ROLLOUT = '[[rollout]]\nflag = "flag"\ntype = "boolean"\ndefault = false\nweights = { false = 90, true = 10 }\n'


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (adoption := folder / "hashing.py").write_text(_ADOPTION)
        (counts := folder / "gold.csv").write_text("flag,value,count\nflag,false,900000\nflag,true,100000\n")

        def parity(population: str, *options: object):
            (plan := folder / "plan.toml").write_text(f"[population]\n{population}\n{_ROLLOUT}")
            return process(TCK, "parity", adoption, "--plan", plan, *options)

        def from_file(size: int):
            with (folder / "users.csv").open("w") as file:
                file.write("targetingKey,plan\n")
                file.writelines(f"user-{number},free\n" for number in range(size))
            return parity('file = "users.csv"', "--gold", counts)

        for what, run in (
            ("generated, on weights", lambda size: parity(f"size = {size}")),
            ("CSV, on counts", from_file),
        ):
            large, small = run(1_000_000).megabytes, run(100_000).megabytes
            name = f"parity's memory for a million subjects against 100,000 ({what})"
            yield Figure(name, large / small, 1.5, f"{large:.0f} MB against {small:.0f} MB")

        # Whole processes, so start-up counts against us.
        yield side_by_side(
            f"parity's {_EVALUATIONS:,} evaluations against as many bare SDK calls",
            lambda: parity(f"size = {_TIMED_SUBJECTS}").seconds,
            lambda: process(sys.executable, adoption, _EVALUATIONS).seconds,
            3,
            rounds=3,
        )
