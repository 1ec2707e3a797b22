import inspect

import pytest

from tck import SetupError
from tck.backends import Compose

from support import is_running, wait_until
from support.testbeds import CANONICAL, changing_value, opened, recorded_pids, stand_in_docker


@pytest.fixture
def compose(tmp_path, monkeypatch):
    def make(*quirks, fails=None, ports=(8016,), **options):
        monkeypatch.setenv("PATH", stand_in_docker(tmp_path, *quirks, fails=fails))
        monkeypatch.delenv("DOCKER_HOST", raising=False)
        return Compose(tmp_path / "compose.json", ports, **options)

    yield make
    wait_until(lambda: not any(map(is_running, recorded_pids(tmp_path))))


def test_the_names_and_defaults_are_those_of_the_other_languages():
    backend = Compose("compose.yaml", [8013])
    assert list(inspect.signature(Compose).parameters)[:2] == ["compose_file", "backend_ports"]
    assert (backend.backend_service, backend.control_port, backend.additional_ports) == ("backend", 8080, {})
    assert (backend.backend_configuration, backend.startup_timeout) == ("default", 60)


def test_projects_run_side_by_side_start_once_and_come_down(compose, tmp_path):
    with opened(compose(additional_ports={"proxy": [9211]})) as one, opened(compose()) as other:
        one.seed(CANONICAL)
        one.stop()
        one.start()
        assert changing_value(one.ports()[8016]) == changing_value(one.ports()["proxy", 9211]) == "foo"
        assert one.ports()["backend", 8016] == one.ports()[8016] != other.ports()[8016]
    calls = [line.split() for line in (tmp_path / "calls").read_text().splitlines() if "port" not in line]
    assert [command for _, command in calls] == ["up", "up", "down", "down"]
    assert len({project for project, _ in calls}) == 2


@pytest.mark.parametrize(
    ("quirks", "options", "words"),
    [
        ((), {"fails": "up"}, "(?s)`docker compose up` exited with status 1.*run out of space"),
        ((), {"ports": [8013]}, r"does not publish port 8013 of service backend \(no port 8013"),
        (("fails/start",), {}, "(?s)answered POST /start with 500.*the disk is full"),
    ],
)
def test_a_stack_that_does_not_start_is_a_setup_error_and_comes_down(compose, quirks, options, words):
    with pytest.raises(SetupError, match=words):
        compose(*quirks, **options).open()


def test_a_stack_that_does_not_come_down_is_reported_with_the_command_to_end_it(compose):
    words = r"(?s)may still be running.*docker compose -f \S+ -p tck-\w+ down"
    with pytest.raises(SetupError, match=words), opened(compose(fails="down")):
        pass


def test_a_missing_file_or_docker_is_named(compose, tmp_path, monkeypatch):
    backend = compose()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match="not on PATH"):
        backend.open()
    with pytest.raises(SetupError, match=r"no Compose file .*other\.yaml"):
        Compose("other.yaml", [8016]).open()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"backend_ports": []}, "list of the port numbers"),
        ({"backend_ports": 8013}, "list of the port numbers"),
        ({"backend_ports": ["8013:8013"]}, "not a port number"),
        ({"control_port": 0}, "not a port number"),
        ({"additional_ports": [9211]}, "maps services"),
        ({"backend_service": "--help"}, "not the name of a Compose service"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises(SetupError, match=words):
        Compose("compose.yaml", **{"backend_ports": [8013]} | options)
