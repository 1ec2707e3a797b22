"""The OFREP provider on a server that is not ours: fast-feature, behind a small control API."""

import sys
from importlib.resources import files

from openfeature.contrib.provider.ofrep import OFREPProvider

from tck import Adoption
from tck.backends import Command

FLAGS = str(files("tck.features") / "flags" / "canonical.json")

ofrep_fast_feature = Adoption(
    name="ofrep-fast-feature",
    backend=Command(
        [sys.executable, "fast_feature_testbed/control.py", FLAGS, "{control_port}", "{ofrep_port}"],
        description="fast-feature 0.0.2",
    ),
    provider=lambda endpoint: OFREPProvider(endpoint.url("ofrep")),
    declaration="declarations/ofrep-fast-feature.toml",
)
