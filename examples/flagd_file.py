"""flagd's provider, reading its flags from a file."""

import json

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation
from tck.backends import InProcess


def on_file(path):
    # The file resolver opens no connection. Its deadline is how often it looks at the file.
    return FlagdProvider(resolver_type=ResolverType.FILE, offline_flag_source_path=str(path), deadline_ms=20)


def provider(endpoint):
    path = endpoint.tmp_path / "flags.json"
    path.write_text(json.dumps(endpoint.flags.to_flagd()))
    return on_file(path)


flagd_file = Adoption(
    name="flagd-file",
    backend=InProcess(description="a flag file"),
    provider=provider,
    capabilities=Capability.declarable_except("@lifecycle", "@events"),
    known_deviations=[
        KnownDeviation(
            "A boolean asked for as a float gives 1.0",
            scenarios=["core/errors/the-wrong-type-is-a-mismatch/boolean-flag,Float,7.5"],
        ),
        KnownDeviation(
            "10.0 is refused as an integer",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/integral-float-flag,Integer"],
        ),
    ],
)
