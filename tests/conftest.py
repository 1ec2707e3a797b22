import os
import signal

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# The tests must not depend on who runs them.
for name in list(os.environ):
    if name.startswith(("TCK_", "GITHUB_")) or name in ("PYTHONDONTWRITEBYTECODE", "NO_COLOR", "FORCE_COLOR"):
        del os.environ[name]

# A shell's background job ignores SIGINT, and so would every command that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure():
    from tck.worker import forking

    from support.preloaded import Preloaded
    from support.reports import runs_folder

    forking.server = Preloaded()
    runs_folder()


def pytest_collection_modifyitems(items):
    """Starts the slowest tests first, so that no process is left with them at the end."""
    items.sort(key=lambda item: item.path.name != "test_docs.py")
