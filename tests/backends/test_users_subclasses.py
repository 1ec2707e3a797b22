"""A subclass may use any private name, and a run leaves the user's objects as they were."""

import pytest

import tck
import tck.backends
import tck.reference

from support import tck as command
from support.adoptions import adoption, outcomes, run_one, suite_folder

SUBCLASSED = [
    *(getattr(tck.backends, name) for name in tck.backends.__all__),
    *(tck.Adoption, tck.KnownDeviation, tck.Driver, tck.Flag, tck.FlagSet, tck.Rule, tck.Timeouts),
    *(tck.reference.ReferenceProvider, tck.reference.NetworkedProvider),
]
INSTANCES = [
    tck.backends.Backend(),
    tck.backends.InProcess(print),
    tck.backends.Embedded(),
    tck.backends.Http("http://127.0.0.1:1"),
    tck.backends.Command(["testbed", "{control_port}"]),
    tck.backends.Compose("compose.yaml", [1]),
    tck.Driver.node("provider.mjs"),
    tck.Flag("flag", value=1),
    tck.FlagSet(),
    tck.reference.in_process,
]


@pytest.mark.parametrize("thing", [*SUBCLASSED, *INSTANCES], ids=lambda it: getattr(it, "__name__", type(it).__name__))
def test_no_private_name_is_taken(thing):
    ours = [cls for cls in thing.__mro__ if cls.__module__.startswith("tck.")] if isinstance(thing, type) else [thing]
    names = {name for owner in ours for name in vars(owner) if name.startswith("_") and "__" not in name}
    assert {name for name in names if not name.startswith(("_tck_", "_abc_", "_is_protocol"))} == set()


def test_a_backend_that_removes_its_own_folder_leaves_the_project_alone(tmp_path):
    code = """
    import shutil, tempfile
    class Files(Backend):
        _is_managed = _confirm = _implements = _abilities = _exclusive_key = None
        def __init__(self):
            self._folder = self._timeout_scale = tempfile.mkdtemp()
            self.before = dict(vars(self))
        def seed(self, flags):
            store.seed(flags)
        def close(self):
            shutil.rmtree(self._folder)
            assert {name: value for name, value in vars(self).items() if name != "before"} == self.before
    """
    project = tmp_path / "project"
    target = adoption(project, code, backend="Files()")
    assert command("run", target, "--suite", suite_folder(tmp_path), cwd=project).code == 0
    assert target.is_file()


def test_a_frozen_backend_will_do(tmp_path):
    code = """
    from dataclasses import dataclass
    @dataclass(frozen=True)
    class Frozen(Backend):
        def seed(self, flags):
            store.seed(flags)
    """
    run = run_one(adoption(tmp_path, code, backend="Frozen()"), suite=suite_folder(tmp_path))
    assert set(outcomes(run).values()) == {"passed"}


def test_a_subclass_of_a_testbed_keeps_its_own_private_names(tmp_path):
    code = """
    from tck.backends import Embedded
    from tck.reference import NetworkedProvider
    class Mine(Embedded):
        _start = _call = _launch = _end = None
        def __init__(self):
            super().__init__()
            self._client = self._ports = self._child = "mine"
        def close(self):
            super().close()
            assert self._client == self._ports == self._child == "mine"
    """
    target = adoption(tmp_path, code, backend="Mine()", provider="lambda e: NetworkedProvider(e.url('ofrep'), 5)")
    assert set(outcomes(run_one(target, suite=suite_folder(tmp_path))).values()) == {"passed"}
