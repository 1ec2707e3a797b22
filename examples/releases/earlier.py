"""An earlier release of a provider, from the environment in .venvs that $RELEASE names. `make matrix` runs each.

It has the name and the capabilities of the current release's adoption, so the site shows them as one provider.
"""

import os
import tomllib
from pathlib import Path

from tck import Adoption, Driver, Timeouts
from tck.backends import Embedded, InProcess

RELEASE = os.environ["RELEASE"]
if RELEASE.startswith("ofrep"):
    name, backend, factory = "ofrep", Embedded(), "../equivalence/ofrep_factory.py:provider"
else:
    name, backend, factory = "in-memory", InProcess(description="a dict"), "in_memory_factory.py:provider"
current = tomllib.loads((Path(__file__).parents[1] / f"declarations/{name}.toml").read_text(encoding="utf-8"))

earlier = Adoption(
    name=name,
    backend=backend,
    provider=Driver.python(f"../../.venvs/{RELEASE}", factory),
    capabilities=set(current["capabilities"]) - {"@tracking"},  # The SDK had no tracking then.
    timeouts=Timeouts(event=4),
)
