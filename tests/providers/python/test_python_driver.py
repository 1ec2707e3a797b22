"""The Python driver, in environments that have nothing of ours."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import openfeature
import pytest

from tck.core.adoption import Driver
from tck.core.errors import Hang, ProviderFault, SetupError
from tck.core.flags import Flag, FlagSet, Rule
from tck.core.observations import Context, Request

from support import ROOT, require, write
from support.commands import invoke
from support.drivers import begin, endpoint, harness_for, python_provider, started, target

STRING = Request("string-flag", "string", "fallback")
BOOLEAN = Request("boolean-flag", "boolean", False)


def environment(folder, *, with_sdk):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    if with_sdk:
        packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
        shutil.copytree(openfeature.__path__[0], packages / "openfeature", ignore=shutil.ignore_patterns("contrib"))
    return folder


def test_an_environment_needs_only_the_sdk_and_gets_none_of_our_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    before = """
    import importlib.util, os
    from tck import Adoption, Capability, Driver, Endpoint, Flag
    from tck.backends import InProcess
    """
    members = """
    def get_metadata(self):
        found = [name for name in ("click", "behave", "worker", "stack") if importlib.util.find_spec(name)]
        return type("Metadata", (), {"name": [found, os.environ["FLAVOUR"], os.getcwd()]})
    """
    venv = environment(tmp_path / "venv", with_sdk=True)
    driver = python_provider(tmp_path, members, before, venv, env={"FLAVOUR": "plain"}, cwd=venv)
    with started(driver, tmp_path) as harness:
        assert harness.evaluate([STRING])[0].value == "hi"
        assert harness.metadata().result == [[], "plain", str(venv)]


def test_an_environment_without_the_sdk_is_named(tmp_path):
    driver = python_provider(tmp_path, interpreter=environment(tmp_path / "venv", with_sdk=False) / "bin/python")
    with harness_for(driver) as harness, pytest.raises(SetupError, match="venv/bin/python has no openfeature-sdk"):
        harness.runtime()


@pytest.mark.parametrize("sdk", ["0.8.0", "0.8.4"])
def test_on_sdk_0_8_a_correct_provider_passes_all_but_tracking_which_is_inexpressible(tmp_path, sdk):
    require((venv := ROOT / f".venvs/sdk-{sdk}").is_dir(), f".venvs/sdk-{sdk}")
    before = """
    from openfeature.exception import OpenFeatureError
    from openfeature.flag_evaluation import FlagResolutionDetails
    from openfeature.hook import Hook

    class Listening(Hook):
        def error(self, hook_context, exception, hints):
            assert isinstance(exception, OpenFeatureError)
    """
    members = """
    def get_provider_hooks(self):
        return [Listening()]

    def resolve(self, type, key, default, context):
        try:
            return super().resolve(type, key, default, context)
        except OpenFeatureError as error:
            return FlagResolutionDetails(default, error.error_code, error.error_message, "ERROR")
    """
    adoptions = target(tmp_path, old=python_provider(tmp_path, members, before, venv))
    done = invoke("run", adoptions, "-v", "--report-dir", tmp_path, env={"TCK_TIMEOUT_SCALE": "5"})
    assert done.code == 0, done.out + done.err
    assert f"no choice of the provider's: openfeature-sdk {sdk} cannot track" in done.out
    envelope = json.loads((tmp_path / "old.json").read_text())
    assert envelope["sdk"]["version"] == sdk
    assert {"@async", "@tracking"} & {*envelope["declaration"]["declared"]} == {"@async"}
    checked = invoke("driver", "check", adoptions, env={"TCK_TIMEOUT_SCALE": "5"})
    assert (checked.code, "(24 hold)" in checked.out) == (0, True), checked.out


def test_the_factory_gets_a_real_endpoint(tmp_path):
    factory = """
    from tck import Endpoint
    from tck.reference.provider import ReferenceProvider

    def factory(endpoint):
        assert isinstance(endpoint, Endpoint)
        flag = endpoint.flags["ten"]
        seen = flag.type, flag.value, flag.rules, endpoint.port("ofrep"), endpoint.port(8013), endpoint.url(80, "relay")
        (endpoint.tmp_path / "seen").write_text(repr(seen))
        return ReferenceProvider(None)
    """
    write(tmp_path / "package/__init__.py", "")
    write(tmp_path / "package/factories.py", factory)
    rules = (Rule("user.plan", 0, "default"),)
    with harness_for(Driver.python(sys.executable, "package.factories:factory", cwd=tmp_path)) as harness:
        ports = {"ofrep": 1, 8013: 2, ("relay", 80): 3}
        harness.build(endpoint(tmp_path, FlagSet([Flag("ten", value=10.0, rules=rules)]), ports))
    assert (tmp_path / "seen").read_text() == repr(("float", 10.0, rules, 1, 2, "http://127.0.0.1:3"))


def test_no_kind_of_output_or_input_reaches_the_protocol(tmp_path):
    members = """
    def resolve(self, *given):
        print('{"id": 5, "result": []}', flush=True)
        os.write(1, b"no line end")
        os.system("echo from a child; cat")
        assert sys.stdin.read() == ""
        return super().resolve(*given)
    """
    with started(python_provider(tmp_path, members, "import os, sys; print('at import')"), tmp_path) as harness:
        assert [answer.value for answer in harness.evaluate([STRING] * 2)] == ["hi", "hi"]


@pytest.mark.parametrize(
    ("deed", "fault", "message"),
    [
        ("sys.exit(0)", ProviderFault, r"called sys.exit\(0\)"),
        ("os._exit(0)", ProviderFault, "exited with status 0"),
        ("ctypes.string_at(0)", ProviderFault, r'(?s)signal 11.*File "odd.py"'),
        ("time.sleep(60)", Hang, "An evaluation did not return within 1 s"),
        ("ctypes.PyDLL(None).sleep(60)", Hang, "An evaluation did not return within 1 s"),
    ],
)
def test_a_provider_that_exits_or_hangs_fails_and_the_next_one_works(tmp_path, deed, fault, message):
    members = f"def resolve_boolean_details(self, *given, **named): {deed}"
    driver = python_provider(tmp_path, members, "import ctypes, os, sys, time")
    with started(driver, tmp_path, call=1 if fault is Hang else 30) as harness:
        with pytest.raises(fault, match=message):
            harness.evaluate([BOOLEAN])
        harness.release()
        assert begin(harness, tmp_path).evaluate([STRING])[0].value == "hi"


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="a thread starts with no event loop")
@pytest.mark.parametrize("deed", ["asyncio.get_event_loop().close()", "asyncio.run(asyncio.sleep(0))"])
def test_a_provider_is_not_left_without_an_event_loop_by_the_one_before(tmp_path, deed):
    members = f"""
    def initialize(self, context):
        asyncio.get_event_loop().run_until_complete(asyncio.sleep(0))
        super().initialize(context)
        {deed}
    """
    with started(python_provider(tmp_path, members, "import asyncio"), tmp_path) as harness:
        harness.release()
        assert begin(harness, tmp_path).evaluate([STRING])[0].value == "hi"


def test_the_limit_is_for_each_evaluation_and_not_for_the_batch(tmp_path):
    members = "def resolve(self, *given): return time.sleep(0.1) or super().resolve(*given)"
    with started(python_provider(tmp_path, members, "import time"), tmp_path, call=1) as harness:
        assert {answer.value for answer in harness.evaluate([STRING] * 25)} == {"hi"}


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("import no_such_package", r"(?s)odd.py does not import.*no_such_package"),
        ("def seed(flags): 1 / 0", r"(?s)The backend's seed failed.*ZeroDivisionError"),
        ("async def seed(flags): pass", "not an async one"),
        ("def seed(flags): import sys; sys.exit()", "The backend's seed failed"),
    ],
)
def test_a_mistake_in_the_module_is_a_set_up_error(tmp_path, before, message):
    with harness_for(python_provider(tmp_path, before=before)) as harness, pytest.raises(SetupError, match=message):
        begin(harness, tmp_path)


def test_a_misspelt_factory_is_answered_with_the_nearest_name(tmp_path):
    python_provider(tmp_path)
    driver = Driver.python(sys.executable, f"{tmp_path}/odd.py:factroy")
    with harness_for(driver) as harness, pytest.raises(SetupError, match="Did you mean factory"):
        harness.runtime()


def test_the_forced_thread_switches_are_spent_in_the_provider_and_not_in_our_own_code(tmp_path):
    members = """
    def resolve(self, type, key, default, context):
        return FlagResolutionDetails("switching" if sys.gettrace() else "undisturbed")
    """
    before = "import sys\nfrom openfeature.flag_evaluation import FlagResolutionDetails"
    context = Context("user", {f"attribute {n}": n for n in range(30)})
    with started(python_provider(tmp_path, members, before), tmp_path) as harness:
        answers = harness.evaluate([Request("flag", "string", "", context)] * 8, together=True)
    assert [answer.value for answer in answers] == ["switching"] * 8
