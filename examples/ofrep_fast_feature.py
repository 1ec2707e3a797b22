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
    capabilities=Capability.declarable_except("@disabled-flags", "@events", "@lifecycle", "@hooks", "@tracking"),
    known_deviations=[
        KnownDeviation(
            "Its type check takes True for an integer, and so does the client of SDK 0.10",
            scenarios=[
                "core/errors/*/boolean-flag,Integer,7",
                "extended/failures/the-provider-itself-*/boolean-flag,Integer,7",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "JSON has one type of number, but 10 is refused as a float, and 10.0 as an integer",
            capability="@numeric-coercion",
            scenarios=[
                "core/numbers/a-whole-number-converts",
                "extended/failures/zero-and-a-large-integer-convert-too",
                "extended/repetition/a-number-converts-*",
            ],
            harm="fallback",
        ),
        KnownDeviation(
            "It has no shutdown, so its session's connection stays open",
            capability="@clean-shutdown",
            scenarios=["extended/shutdown/shutdown-is-prompt-*", "extended/shutdown/asynchronous-*"],
            harm="resource",
        ),
    ],
)
