"""Providers run in another time zone and locale, and under Go's race detector, and a failure says so."""

import pytest

from tck.core.errors import ProviderFault
from tck.core.observations import Context
from tck.providers.driver.races import RaceLog

from support import write
from support.adoptions import adoption
from support.commands import invoke
from support.drivers import endpoint, harness_for, node_provider, python_provider, target, web_project
from support.languages import flawed_target

ONE = ("--partial", "--only", "extended/repetition/a-flag-gives-the-same-*/float-flag", "--workers", "1")
IN_PYTHON = {
    "time-zone": "value if time.localtime(0).tm_gmtoff == 0 else 1.5",
    "locale": "locale.atof(repr(value))",
}
IN_JAVASCRIPT = {
    "time-zone": "new Date(0).getTimezoneOffset() === 0 ? 0.5 : 1.5",
    "locale": "parseFloat((0.5).toLocaleString())",
}
WEB = """
from tck import Adoption, Driver
from tck.backends import Embedded
web = Adoption("web", Embedded(), Driver.browser("odd.mjs"))
"""


def conversion(name):
    return f"def convert(self, value, type):\n    import locale, time\n    return {IN_PYTHON[name]}\n"


def number_resolver(name):
    return f"resolveNumberEvaluation = () => ({{ value: {IN_JAVASCRIPT[name]} }});"


def in_python(folder, name):
    body = conversion(name).replace("\n", "\n    ")
    return adoption(folder, f"class Provider(ReferenceProvider):\n    {body}")


def behind_the_python_driver(folder, name):
    return target(folder, odd=python_provider(folder, conversion(name)))


def in_node(folder, name):
    return target(folder, odd=node_provider(folder, number_resolver(name)))


def in_the_browser(folder, name):
    module = f"""import {{ CorrectProvider }} from "./correct-web.mjs";
    export default (endpoint) => new (class extends CorrectProvider {{ {number_resolver(name)} }})(endpoint);"""
    write(web_project(folder) / "odd.mjs", module)
    return write(folder / "conformance.py", WEB)


def in_java(folder, name):
    return flawed_target(folder, "java", {"time-zone": "AssumesUtc", "locale": "AssumesAnEnglishLocale"}[name])


@pytest.mark.parametrize("name", IN_PYTHON)
@pytest.mark.parametrize("adopted", [in_python, behind_the_python_driver, in_node, in_the_browser, in_java])
def test_a_provider_that_depends_on_plain_surroundings_fails_unless_that_one_is_left_out(tmp_path, adopted, name):
    file, machine = adopted(tmp_path, name), {"TZ": "UTC", "LC_ALL": "C.UTF-8"}
    [other] = IN_PYTHON.keys() - {name}
    failed = invoke("run", file, *ONE, env=machine | {"TCK_SURROUNDINGS": ""})
    assert failed.code == 1, failed.out
    assert "The provider ran with: TZ=America/St_Johns; " in " ".join(failed.out.split())
    passed = invoke("run", file, *ONE, env=machine | {"TCK_SURROUNDINGS": other})
    assert passed.code == 0, passed.out
    assert "TCK_SURROUNDINGS" not in passed.out


def test_an_unknown_name_is_a_set_up_error(tmp_path):
    done = invoke("run", adoption(tmp_path), *ONE, env={"TCK_SURROUNDINGS": "locale,timezone"})
    assert done.code == 2
    assert "'timezone'" in done.err


def test_a_drivers_own_time_zone_stays(tmp_path):
    driver = repr(node_provider(tmp_path, number_resolver("time-zone"))).removesuffix(")")
    assert invoke("run", target(tmp_path, odd=f"{driver}, env={{'TZ': 'UTC'}})"), *ONE).code == 0


def test_a_data_race_fails_the_run_and_is_named(tmp_path):
    file = flawed_target(tmp_path, "go", "RemembersWithoutALock")
    only = ("--partial", "--only", "extended/concurrency/*-their-own-flag")
    done = invoke("run", file, *only)
    assert done.code == 1, done.out
    assert "it has a data race in correct.(*Provider).misbehaveWhenAsked" in done.out
    assert "flaws.go:" in done.out and "go build -race" in " ".join(done.out.split())
    assert invoke("run", file, *only, env={"TCK_SURROUNDINGS": "none"}).code == 0


def race(*stacks):
    blocks = (
        f"{kind} at 0x00c0 by goroutine 7:\n" + "".join(f"  {name}()\n      {file}:3 +0x1\n" for name, file in stack)
        for kind, stack in zip(("Write", "Previous read"), stacks, strict=True)
    )
    created = "Goroutine 7 (running) created at:\n  acme.start()\n      /home/ann/acme/start.go:9 +0x1\n"
    return f"{'=' * 18}\nWARNING: DATA RACE\n" + "\n".join([*blocks, created]) + f"{'=' * 18}\n"


def test_a_race_is_the_providers_only_if_its_code_takes_part_and_the_backends_does_not(tmp_path):
    library, driver = ("runtime.mapassign", "/go/src/runtime/map.go"), ("main.(*harness).put", "/tck/evaluation.go")
    sdk = "github.com/open-feature/go-sdk/openfeature.(*Client).evaluate", "/mod/client.go"
    provider, seeding = ("example.com/acme.get[go.shape.interface {}]", "/home/ann/get.go"), ("main.control", "/a.go")
    log = RaceLog(tmp_path / "log", tmp_path.joinpath("/go/src"))
    innocent = race([library, sdk, driver], [driver]) + race([provider, seeding], [provider])
    write(tmp_path / "log.41", innocent)
    log.raise_new_race(41)
    write(tmp_path / "log.41", innocent + race([library, provider, sdk], [driver]))
    with pytest.raises(ProviderFault) as raised:
        log.raise_new_race(41)
    lines = ["  write in acme.get (get.go:3)", "  previous read by the provider's caller"]
    assert str(raised.value).splitlines()[1:] == lines
    log.raise_new_race(41)


def test_a_driver_initialises_one_provider_with_another_context(tmp_path):
    driver = node_provider(tmp_path, "async initialize(context) { this.metadata = { name: context.plan }; }")
    with harness_for(driver, base=Context(None, {"plan": "base"})) as harness:
        names = []
        for context in (None, Context(None, {"plan": "pro"}), None):
            harness.build(endpoint(tmp_path), context=context)
            harness.register()
            names.append(harness.metadata().result)
            harness.release()
    assert names == ["base", "pro", "base"]
