"""An event from another thread counts as emitted before initialise ends only if initialise waits for it."""

import sys

import pytest

from support import write
from support.adoptions import adoption, run_one
from support.drivers import node_provider, target
from support.languages import flawed_target

WAITS = "from tck.reference.freedoms import StartsOnAnotherThread as Provider"
RACES = "from tck.reference.defects.lifecycle import SignalsItsStartInARace as Provider"
IMPATIENT = """
class Provider(ReferenceProvider):
    def emit(self, event, details):
        thread = threading.Thread(target=super().emit, args=(event, details))
        thread.start()
        thread.join(0.2)
        if thread.is_alive():
            raise TimeoutError("not ready in time")
"""
# It emits just after the promise of its initialisation has settled.
LATE_JAVASCRIPT = """
constructor(...given) {
  super(...given);
  const emit = this.events.emit.bind(this.events);
  this.events.emit = (...event) => setImmediate(emit, ...event);
}
"""
PASSES = [("passed", ())] * 4
FAILS = [("failed", ("2.8.2",)), ("failed", ("2.8.3",)), ("failed", ()), ("failed", ())]


def verdicts(adoption_file, only="extended/starting/it-*"):
    results = run_one(adoption_file, partial=True, only=[only]).report.results
    return [(result.outcome, result.contradicted) for result in results]


@pytest.mark.parametrize(("code", "expected"), [(WAITS, PASSES), (RACES, FAILS)], ids=["waits", "races"])
def test_in_python(tmp_path, code, expected):
    assert verdicts(adoption(tmp_path, code)) == expected


@pytest.mark.parametrize(("code", "expected"), [(WAITS, PASSES), (RACES, FAILS)], ids=["waits", "races"])
def test_in_pythons_driver(tmp_path, code, expected):
    module = f"""{code}
from tck.reference import Store
store = Store()
seed, stop, start = store.seed, store.stop, store.start
def factory(endpoint): return Provider(store)
"""
    write(tmp_path / "odd.py", module)
    assert verdicts(target(tmp_path, odd=f"Driver.python({sys.executable!r}, 'odd.py:factory')")) == expected


@pytest.mark.parametrize(("members", "expected"), [("", PASSES), (LATE_JAVASCRIPT, FAILS)], ids=["in time", "late"])
def test_in_javascript(tmp_path, members, expected):
    assert verdicts(target(tmp_path, odd=node_provider(tmp_path, members))) == expected


@pytest.mark.parametrize(
    ("language", "flaw", "expected"),
    [
        ("java", "SignalsFromAnotherThread", PASSES),
        ("java", "SignalsInARace", FAILS),
        ("go", "SignalsFromAnotherThreadUnbuffered", PASSES),
        ("go", "SignalsInARaceUnbuffered", FAILS),
        ("go", "SignalsFromAnotherThread", PASSES),
        ("go", "SignalsAfterBlocking", FAILS),
        ("go", "SignalsInARace", PASSES),  # Nothing can delay a send on a buffered channel.
    ],
)
def test_in_go_and_java(tmp_path, language, flaw, expected):
    assert verdicts(flawed_target(tmp_path, language, flaw)) == expected


def test_a_provider_whose_own_timeout_is_shorter_than_the_hold_is_not_blamed(tmp_path):
    assert verdicts(adoption(tmp_path, IMPATIENT), "extended/starting/it-emits-ready-itself") == [("passed", ())]
