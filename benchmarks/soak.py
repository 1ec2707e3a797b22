"""Checks that repeated runs on a busy machine give the same outcomes: python -m benchmarks.soak [--runs N]."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.harness import ROOT, TCK

_NETWORKED = (
    *("ofrep.py", "ofrep_fast_feature.py", "flagd_rpc.py", "flagd_in_process.py"),
    *("configcat_stub.py", "growthbook_stub.py", "unleash_stub.py", "go_ofrep.py", "java_ofrep.py"),
    *("js_ofrep.py", "js_flagd.py:js_flagd_rpc", "js_flagd.py:js_flagd_in_process", "web_ofrep.py", "web_flagd.py"),
)
# The suite for each target. In the full suite some published providers have races, which their examples declare.
SUITES = {"tck.reference:in_process": "full", "tck.reference:networked": "full"}
SUITES |= {f"examples/{name}": "core" for name in _NETWORKED}
RUN_SECONDS = 900
# Given outright, since a short suite would otherwise not be shared.
WORKERS = 3

# It ends when its input closes, which happens however this process ends.
_SPIN = """
import sys, threading
reader = threading.Thread(target=sys.stdin.read)
reader.start()
while reader.is_alive(): pass
"""


@contextlib.contextmanager
def busy_cores() -> Iterator[None]:
    with contextlib.ExitStack() as spinners:
        for _ in range(os.cpu_count() or 2):
            spinners.enter_context(subprocess.Popen([sys.executable, "-c", _SPIN], stdin=subprocess.PIPE))
        yield


def run_once(target: str, suite: str) -> dict[str, str]:
    """Returns the outcome of each scenario, and the run's exit status. Prints the attempts of repeated scenarios."""
    options = ("--suite", suite, "--expect-deviations", "--workers", str(WORKERS), "--format", "json")
    command = [TCK, "run", target, *options]
    try:
        done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8", timeout=RUN_SECONDS)
    except subprocess.TimeoutExpired:
        return {"exit": f"no end within {RUN_SECONDS} s"}
    if not done.stdout:
        return {"exit": f"{done.returncode}: {done.stderr.strip()}"}
    (run,) = json.loads(done.stdout)["runs"]
    for scenario in run["scenarios"]:
        if scenario.get("attempts"):
            print(f"repeated {target}: {scenario['id']}: {scenario['attempts']}", flush=True)
    outcomes = {scenario["id"]: scenario["outcome"] for scenario in run["scenarios"]}
    return outcomes | {"exit": ": ".join(filter(None, [str(done.returncode), run["error"]]))}


def soak(target: str, suite: str, runs: int) -> bool:
    began = time.monotonic()
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for _ in range(runs):
        for id, outcome in run_once(target, suite).items():
            seen[id][outcome] += 1
    # Runs that all fail alike are no success.
    odd = {id: counts for id, counts in seen.items() if len(counts) > 1 or (id == "exit" and "0" not in counts)}
    seconds = (time.monotonic() - began) / runs
    print(f"{'FAILED' if odd else 'steady'} {target}: {runs} runs of {len(seen) - 1} scenarios, {seconds:.1f} s each")
    for id, counts in odd.items():
        print(f"    {id}: {dict(counts)}")
    sys.stdout.flush()
    return not odd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(SUITES), metavar="TARGET", help="each with one adoption")
    parser.add_argument("--runs", type=int, default=20, metavar="N")
    parser.add_argument("--jobs", type=int, default=4, metavar="N", help="targets to run at once")
    given = parser.parse_args()
    if given.runs < 2:
        parser.error("it takes at least 2 runs to compare")
    os.environ.pop("TCK_REPORT_DIR", None)
    with busy_cores(), ThreadPoolExecutor(given.jobs) as threads:
        steady = list(threads.map(lambda target: soak(target, SUITES.get(target, "core"), given.runs), given.targets))
    sys.exit(not all(steady))


if __name__ == "__main__":
    main()
