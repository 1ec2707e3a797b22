"""A crash of work that a provider left running fails that provider's scenario, and not the one that is running.

Each provider here leaves work behind in the first scenario, which crashes when the next provider is built.
"""

import pytest

from support.adoptions import adoption, failures, outcomes, run_one, suite_folder
from support.drivers import node_provider, python_provider, target
from support.languages import flawed_target

PYTHON = """
left = []

def __init__(self, store):
    super().__init__(store)
    while self.left:
        thread, go = self.left.pop()
        go.set()
        thread.join()

def resolve_boolean_details(self, *given, **named):
    def crash():
        go.wait()
        raise OSError("too late")
    go, thread = threading.Event(), threading.Timer(0, crash)
    thread.daemon = True
    thread.start()
    self.left.append((thread, go))
    return super().resolve_boolean_details(*given, **named)
"""
NODE = """
async initialize(...given) {
  isDue = isArmed;
  if (isDue) await new Promise(() => {});
  return super.initialize(...given);
}
resolveBooleanEvaluation(...given) {
  isArmed = true;
  setInterval(() => { if (isDue) { %s; } }, 1);
  return super.resolveBooleanEvaluation(...given);
}
"""


def in_process(folder):
    return adoption(folder, "class Provider(ReferenceProvider):" + PYTHON.replace("\n", "\n    "))


def in_node(deed):
    return lambda folder: target(folder, odd=node_provider(folder, NODE % deed, "let isArmed, isDue;"))


def compiled(language, flaw="CrashesLater"):
    return lambda folder: flawed_target(folder, language, flaw)


TARGETS = {
    "python": in_process,
    "python driver": lambda folder: target(folder, odd=python_provider(folder, PYTHON, "import threading")),
    "node exception": in_node("throw new Error('too late')"),
    "node rejection": in_node("Promise.reject(new Error('too late'))"),
    "go": compiled("go"),
    "java": compiled("java"),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_it_fails_the_scenario_of_its_owner(tmp_path, kind):
    run = run_one(TARGETS[kind](tmp_path), suite=suite_folder(tmp_path))
    assert (run.exit_code, list(outcomes(run).values())) == (1, ["failed", "passed"])
    [message] = failures(run).values()
    assert message.startswith("After the scenario") and "too late" in message


def test_one_whose_owner_is_unknown_makes_the_running_scenario_unsteady(tmp_path):
    run = run_one(compiled("go", "TimerCrashesLater")(tmp_path), suite=suite_folder(tmp_path))
    assert (run.exit_code, list(outcomes(run).values())) == (3, ["passed", "unsteady"])
