"""The servers that are not ours. `make servers` builds them."""

import importlib.util
import os

import pytest

from tck.backends import Flagd

from support import EXAMPLES, ROOT, require

STAND_IN = ROOT / "build/servers/flagd-core"

# examples/ is not on the path.
_spec = importlib.util.spec_from_file_location("relay_backend", EXAMPLES / "relay_testbed/backend.py")
relay_backend = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(relay_backend)


def flagd_program():
    """The flagd that FLAGD names, or else the stand-in on flagd's core library."""
    return os.environ.get("FLAGD") or str(
        require(STAND_IN.exists() and STAND_IN, "build/servers/flagd-core (needs Go)")
    )


def flagd():
    return Flagd(flagd_program())


def skip_without_relay():
    if not relay_backend.RELAY.exists():  # Also in CI, which has no time to build it.
        pytest.skip("The relay is not built. `make servers` takes ten minutes.")


def relay():
    skip_without_relay()
    return relay_backend.Relay()
