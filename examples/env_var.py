"""openfeature-provider-env-var, which reads each flag from the environment variable of that name."""

import json
import os

from openfeature.contrib.provider.envvar import EnvVarProvider

from tck import Adoption, KnownDeviation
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
    # A variable is text: it has no type, variant, state or rule.
    capabilities={
        "@async",
        "@clean-shutdown",
        "@concurrency",
        "@isolation",
        "@large-integers",
        "@live-updates",
        "@nested-values",
        "@object",
        "@special-keys",
    },
    known_deviations=[
        KnownDeviation(
            '"false" reads as True',
            scenarios=[
                "*/boolean-zero-flag",
                "core/evaluation/*/boolean-zero-flag,Boolean,*",
                "extended/calling/*/boolean-zero-flag,Boolean,*",
                "extended/repetition/one-flag-never-answers-for-another",
                "extended/concurrency/overlapping-calls-each-get-their-own-flag",
            ],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Any text is accepted as a boolean",
            scenarios=["core/errors/*-flag,Boolean,*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Text that is no number gives PARSE_ERROR, which the spec allows. The core suite asks for TYPE_MISMATCH",
            scenarios=["core/errors/*-flag,Integer,*", "core/errors/*-flag,Float,*"],
            harm="signal",
        ),
    ],
)
