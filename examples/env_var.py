"""openfeature-provider-env-var, which reads each flag from the environment variable of that name."""

import json
import os

from openfeature.contrib.provider.envvar import EnvVarProvider

from tck import Adoption, KnownDeviation
from tck.backends import InProcess


def seed(flags):
    for key, flag in flags.items():
        os.environ[key] = flag.value if flag.type == "string" else json.dumps(flag.value)


env_var = Adoption(
    name="env-var",
    backend=InProcess(seed, description="os.environ"),
    provider=lambda endpoint: EnvVarProvider(),
    # A variable is text: it has no type, variant, state or rule.
    capabilities={"@object", "@large-integers"},
    known_deviations=[
        KnownDeviation(
            '"false" reads as True',
            scenarios=["core/evaluation/a-flag-resolves-to-its-value/boolean-zero-flag,*"],
        ),
        KnownDeviation(
            "Any text is accepted as a boolean",
            scenarios=["core/errors/the-wrong-type-is-a-mismatch/*,Boolean,*"],
        ),
        KnownDeviation(
            "A wrong type gives PARSE_ERROR, not TYPE_MISMATCH",
            scenarios=[
                "core/errors/the-wrong-type-is-a-mismatch/*,Integer,*",
                "core/errors/the-wrong-type-is-a-mismatch/*,Float,*",
            ],
        ),
    ],
)
