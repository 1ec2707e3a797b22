"""The servers that are not ours. `make servers` builds them."""

import os

from tck.backends import Flagd

from support import ROOT, require
from support.relay import RELAY, Relay

STAND_IN = ROOT / "build/servers/flagd-core"


def flagd_program():
    """The flagd that FLAGD names, or else the stand-in on flagd's core library."""
    return os.environ.get("FLAGD") or str(
        require(STAND_IN.exists() and STAND_IN, "build/servers/flagd-core (needs Go)")
    )


def flagd():
    return Flagd(flagd_program())


def relay():
    require(RELAY.exists(), "The relay of `make servers`")
    return Relay()
