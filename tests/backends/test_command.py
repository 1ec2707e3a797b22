import sys

import pytest

from tck import SetupError
from tck.backends import Command

from support import is_running, wait_until
from support.testbeds import STOCK, changing_value, is_refused, opened, recorded_pids, stock_command


def python(code, **options):
    return Command([sys.executable, "-c", code, "{control_port}"], **options)


def test_two_commands_get_ports_of_their_own_and_leave_none_open():
    with opened(Command(stock_command())) as one, opened(Command(stock_command())) as other:
        ports = [backend.ports()["ofrep"] for backend in (one, other)]
        other.stop()
        assert (changing_value(ports[0]), is_refused(ports[1])) == ("foo", True)
    assert is_refused(ports[0])


def test_ports_can_come_by_the_environment_and_a_shells_own_variables_are_left_alone(tmp_path):
    script = 'my_port=$OFREP; cd .; exec "$0" "$1" "$CONTROL" ${my_port}'
    env = {"CONTROL": "{control_port}", "OFREP": "{ofrep_port}", "PID_FOLDER": "."}
    with opened(Command(["sh", "-c", script, sys.executable, STOCK], env=env, cwd=tmp_path)) as backend:
        assert list(backend.ports()) == ["ofrep"]
        assert changing_value(backend.ports()["ofrep"]) == "foo"
        assert wait_until(lambda: recorded_pids(tmp_path))


@pytest.mark.parametrize("script", ['(trap "" TERM; "$@") & wait', '(setsid "$@" &); exec sleep 600'])
def test_a_grandchild_that_ignores_sigterm_or_detaches_itself_is_ended_too(tmp_path, script):
    with opened(Command(["sh", "-c", script, "sh", *stock_command()], env={"PID_FOLDER": tmp_path})):
        (pid,) = wait_until(lambda: recorded_pids(tmp_path))
    wait_until(lambda: not is_running(pid))


def test_a_testbed_behind_a_wrapper_gets_time_to_clean_up(tmp_path):
    script = '(trap "sleep 0.1; touch cleaned" TERM; "$@" & wait) & wait'
    with opened(Command(["sh", "-c", script, "sh", *stock_command()], cwd=tmp_path)):
        pass
    assert (tmp_path / "cleaned").exists()


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        (python("raise SystemExit('no licence')"), "(?s)exited with status 1.*no licence"),
        (python("print('bye')"), "(?s)exited with status 0.*bye"),
        (python("import time; time.sleep(600)", startup_timeout=0.3), r"was not ready within 0\.3 s"),
        (Command(["./no-such-program", "{control_port}"]), "Cannot run ./no-such-program: No such file"),
        (python("", cwd="no-such-folder"), "no folder no-such-folder"),
    ],
)
def test_a_command_that_never_serves_is_a_setup_error_with_its_log(backend, words):
    with pytest.raises(SetupError, match=words):
        backend.open()


def test_a_fixed_port_that_is_taken_is_not_mistaken_for_the_testbed(stock):
    backend = Command(["true"], control_url=(testbed := stock()).url)
    with pytest.raises(SetupError, match="already listens"):
        backend.open()
    assert backend._tck_testbed.exclusive_key
    assert testbed.calls == []


@pytest.mark.parametrize(
    ("argv", "options", "words"),
    [
        ("./testbed --port 1", {}, "takes a list"),
        ([], {}, "takes a list"),
        (["./testbed", 8080], {}, "type int"),
        (["./testbed"], {}, "where the control API is to listen"),
        (["./testbed", "{control_port}"], {"env": ["A=1"]}, "env= maps"),
    ],
)
def test_a_bad_option_is_named(argv, options, words):
    with pytest.raises(SetupError, match=words):
        Command(argv, **options)
