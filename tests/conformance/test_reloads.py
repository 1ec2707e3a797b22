"""An evaluation in the middle of a reload blames the provider only for what happens inside it."""

import pytest

from support.adoptions import adoption, outcomes, run_one

REFILLING = """
import contextlib
class Provider(ReferenceProvider):
    lock = {lock}
    def on_flags(self, flags):
        with self.lock:
            self.flags = {{}}
            self.flags = flags
    def find(self, key):
        with self.lock:
            return super().find(key)
"""
HALF_SEEDED = """
from tck import FlagSet
class Provider(ReferenceProvider):
    def find(self, key):
        self.flags = store.flags
        return super().find(key)
    def on_flags(self, flags): pass
def seed(flags):
    store.flags = FlagSet()
    time.sleep(0.05)
    store.flags = flags
"""


def outcome(target):
    [found] = outcomes(run_one(target, partial=True, only="extended/concurrency/*reloaded")).values()
    return found


@pytest.mark.parametrize("lock, expected", [("contextlib.nullcontext()", "failed"), ("threading.Lock()", "passed")])
def test_a_store_that_is_emptied_for_one_line_needs_a_lock(tmp_path, lock, expected):
    assert outcome(adoption(tmp_path, REFILLING.format(lock=lock))) == expected


def test_a_seed_that_empties_the_backend_is_not_the_providers_doing(tmp_path):
    assert outcome(adoption(tmp_path, HALF_SEEDED, backend="InProcess(seed)")) == "passed"
