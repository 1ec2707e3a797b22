"""openfeature-provider-env-var, which reads each flag from the environment variable of that name."""

import json
import os

from openfeature.contrib.provider.envvar import EnvVarProvider

from tck import Adoption
from tck.backends import InProcess

seeded = set()


def seed(flags):
    for key in seeded - flags.keys():
        os.environ.pop(key, None)
    seeded.update(flags)
    for key, flag in flags.items():
        os.environ[key] = flag.value if flag.type == "string" else json.dumps(flag.value)


env_var = Adoption(
    name="env-var",
    backend=InProcess(seed, description="os.environ"),
    provider=lambda endpoint: EnvVarProvider(),
    declaration="declarations/env-var.toml",
)
