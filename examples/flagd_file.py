"""flagd's provider, reading its flags from a file that it watches."""

import itertools
import json
import os
import tempfile
from pathlib import Path

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Capability, KnownDeviation, Timeouts
from tck.backends import InProcess

folder = tempfile.TemporaryDirectory()
flag_file = Path(folder.name, "flags.json")
revisions = itertools.count(1)


def seed(flags):
    draft = flag_file.with_suffix(".draft")
    draft.write_text(json.dumps(flags.to_flagd()))
    # The watcher goes by the modification time, and two writes can fall within one tick of the clock.
    os.utime(draft, (0, next(revisions)))
    draft.replace(flag_file)


flagd_file = Adoption(
    name="flagd-file",
    backend=InProcess(seed, description="a flag file"),
    # This resolver opens no connection. Its deadline is how often it looks at the file.
    provider=lambda endpoint: FlagdProvider(
        resolver_type=ResolverType.FILE, offline_flag_source_path=str(flag_file), deadline_ms=50
    ),
    # It has no server to reach, and does not track.
    capabilities=Capability.declarable_except("@lifecycle", "@tracking"),
    timeouts=Timeouts(event=4),
    extensions="explored/flagd",
    known_deviations=[
        KnownDeviation(
            "A returned structure is the stored one, so a caller's edit changes the flag",
            capability="@isolation",
            scenarios=["extended/isolation/changing-a-returned-structure-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "A boolean asked for as a float gives 1.0 or 0.0",
            scenarios=["core/errors/*/boolean-flag,Float,7.5", "extended/failures/*/boolean-zero-flag,Float,7.5"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "Its JSONLogic library's === is Python's ==, so a rule on false matches 0",
            scenarios=["extensions/found/a-rule-on-false-*"],
            harm="wrong-value",
        ),
        KnownDeviation(
            "10.0 is refused as an integer",
            capability="@numeric-coercion",
            scenarios=["core/numbers/a-whole-number-converts/integral-float-flag,Integer"],
            harm="fallback",
        ),
        KnownDeviation(
            "A change event precedes READY",
            capability="@orderly-events",
            scenarios=["extended/signals/a-healthy-start-*"],
            harm="signal",
        ),
        KnownDeviation(
            "Flags are compared with Python's ==, so a change from true to 1 is not named in its event",
            scenarios=["extensions/found/a-change-from-true-*"],
            harm="signal",
        ),
    ],
)
