"""The OFREP provider on a server that is not ours: fast-feature, behind a small control API."""

import sys
from importlib.resources import files

from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption, Capability, KnownDeviation
from tck.backends import Command

FLAGS = str(files("tck.features") / "flags" / "canonical.json")

ofrep_fast_feature = Adoption(
    name="ofrep-fast-feature",
    backend=Command(
        [sys.executable, "fast_feature_testbed/control.py", FLAGS, "{control_port}", "{ofrep_port}"],
        description="fast-feature 0.0.2",
    ),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep")),
    # Not @disabled-flags: this server serves a disabled flag's own value, which is no fault of the provider's.
    capabilities={
        Capability.FULLY_TYPED_VALUES,
        Capability.LARGE_INTEGERS,
        Capability.NUMERIC_COERCION,
        Capability.OBJECT,
        Capability.STANDARD_REASONS,
        Capability.STRING_TYPING,
        Capability.TARGETING,
        Capability.VARIANTS,
    },
    known_deviations=[
        KnownDeviation(
            "True is accepted as an integer",
            scenarios=["core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Integer,7"],
        ),
        KnownDeviation(
            "10.0 is refused as an integer, and 10 as a float",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/*"],
        ),
    ],
)
