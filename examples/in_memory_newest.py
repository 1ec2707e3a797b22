"""The InMemoryProvider of SDK 0.11, which announces changes. Its factory's `seed` is the backend."""

from tck import Adoption, Driver, Timeouts
from tck.backends import InProcess

in_memory_newest = Adoption(
    name="in-memory-newest",
    backend=InProcess(description="a dict"),
    provider=Driver.python("../.venvs/sdk-0.11.0", "environments/in_memory_factory.py:provider"),
    timeouts=Timeouts(event=2, quiet=0.05),
    declaration="declarations/in-memory-newest.toml",
)
