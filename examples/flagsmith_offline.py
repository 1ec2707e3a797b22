"""Flagsmith's provider on an environment document. It pins SDK 0.9, so it runs in an environment of its own."""

from tck import Adoption, Driver
from tck.backends import InProcess

flagsmith_offline = Adoption(
    name="flagsmith-offline",
    backend=InProcess(description="an environment document"),
    provider=Driver.python("../.venvs/flagsmith", "environments/flagsmith_factory.py:provider"),
    declaration="declarations/flagsmith-offline.toml",
)
