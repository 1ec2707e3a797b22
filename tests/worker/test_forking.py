"""Workers that `tck run` forks are as separate from it, and from each other, as new interpreters."""

import json
import os
import signal
import subprocess
import sys

import pytest

from support import TCK, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only on Linux are workers forked.")

TARGET = """
    import json, os, random, signal, sys
    from dataclasses import replace
    import tck.reference

    first, second = (replace(tck.reference.in_process, name=name) for name in "ab")

    def link(number):
        return os.path.exists(path := f"/proc/self/fd/{{number}}") and os.readlink(path)

    seen = {{
        "parent": os.getppid(),
        "leads_a_session": os.getsid(0) == os.getpid(),
        "folder": os.getcwd(),
        "variable": os.environ["GIVEN"],
        "arguments": sys.argv[1:],
        "files": [link(number) for number in os.listdir("/proc/self/fd")],
        "handlers": [signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGCHLD)],
        "libraries": [name for name in ("pydantic", "rich") if name in sys.modules],
        "random": random.random(),
    }}
    with open("seen.ndjson", "a") as file:
        print(json.dumps(seen), file=file)
    {then}
"""


def run_in(folder, then="", tck=TCK, **options):
    write(folder / "mine.py", TARGET.format(then=then))
    command = [*tck, "run", "mine.py", "--partial", "--only", "core/metadata/*"]
    with subprocess.Popen(command, cwd=folder, env=os.environ | {"GIVEN": "é"}, **options) as run:
        pass
    return run, [json.loads(line) for line in (folder / "seen.ndjson").read_text().splitlines()]


def test_a_forked_worker_has_the_commands_folder_and_environment_and_nothing_else(tmp_path):
    with (tmp_path / "inherited").open("w") as inherited:
        run, workers = run_in(tmp_path, pass_fds=[inherited.fileno()], stdout=subprocess.DEVNULL)
    assert (run.returncode, len(workers)) == (0, 2)
    assert len({seen.pop("random") for seen in workers}) == len(workers)
    [server] = {seen.pop("parent") for seen in workers}
    assert server != run.pid
    with pytest.raises(ProcessLookupError):
        os.kill(server, 0)
    for seen in workers:
        assert [file for file in seen.pop("files") if file and file.startswith(("socket:", inherited.name))] == []
        assert seen == {
            "leads_a_session": True,
            "folder": str(tmp_path),
            "variable": "é",
            "arguments": [],
            "handlers": [signal.SIG_DFL] * 2,
            "libraries": [],
        }


def test_a_run_whose_server_is_killed_ends_with_a_setup_error(tmp_path):
    then = "os.kill(os.getppid(), signal.SIGKILL); signal.pause()"
    with (tmp_path / "printed").open("w") as printed:
        run, _ = run_in(tmp_path, then, stderr=printed)
    assert (run.returncode, "ended by signal 9" in (tmp_path / "printed").read_text()) == (2, True)


def test_the_options_of_the_commands_interpreter_do_not_reach_the_users_code(tmp_path):
    run, workers = run_in(tmp_path, "if not __debug__: sys.exit()", tck=[sys.executable, "-O", *TCK[1:]])
    assert (run.returncode, {seen["parent"] for seen in workers}) == (0, {run.pid})
