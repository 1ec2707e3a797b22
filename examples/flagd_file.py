"""flagd's provider, reading its flags from a file that it watches."""

import itertools
import json
import os
import tempfile
from pathlib import Path

from openfeature.contrib.provider.flagd import FlagdProvider
from openfeature.contrib.provider.flagd.config import ResolverType

from tck import Adoption, Timeouts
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
    timeouts=Timeouts(event=4),
    extensions="explored/flagd",
    declaration="declarations/flagd-file.toml",
)
