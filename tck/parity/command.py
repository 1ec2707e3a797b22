"""`tck parity`: reads the plan and gold, evaluates the population in a worker, and scores the answers."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from tck.core.errors import SetupError
from tck.core.flags import FlagSet
from tck.core.values import encode, show
from tck.files.documents import read_flags, read_toml, to_json
from tck.files.models import read_stored, validated
from tck.files.outputs import Kind, check_output, write_whole
from tck.files.text import head_of
from tck.output.options import format_of, output_option, suggested_format_option
from tck.output.printing import print_result, write_result
from tck.output.progress import Progress, ProgressDisplay
from tck.output.publishing import publishing_errors
from tck.parity import jobs
from tck.parity.gold import Snapshot, read_gold_table, snapshot_of
from tck.parity.judge import evidence_of, judge_parity
from tck.parity.plan import Plan
from tck.parity.population import Population, survey
from tck.parity.render import parity_document, parity_page
from tck.parity.result import Scorecard
from tck.parity.sample import MAX_EVALUATIONS, PopulationRun, Sample, SplitFacts
from tck.parity.witness import why_unwitnessed
from tck.worker.pool import Worker, WorkerDied, must_survive

_SUFFIXES = {"text": ".txt", "markdown": ".md", "json": ".json", "html": ".html"}
_HOW_TO_SAVE = "Gold is a snapshot from `tck parity --save`, or a CSV file."


@click.command("parity")
@click.argument("target")
@click.option("--plan", required=True, type=click.Path(), metavar="FILE", help="The population and rollouts, in TOML.")
@click.option("--gold", type=click.Path(), metavar="FILE", help="A snapshot from --save, or a CSV file.")
@click.option("--save", type=click.Path(dir_okay=False), metavar="FILE", help="Keep this run's answers as gold.")
@suggested_format_option(_SUFFIXES)
@output_option()
def command(target: str, plan: str, gold: str | None, save: str | None, format: str | None, output: str | None) -> None:
    """Check whether a rollout splits subjects as the gold one does.

    Vendors hash differently, so shares are compared, within their sampling error. The verdict is PASS (exit 0),
    BLOCK (1) or INCONCLUSIVE (3). It is not part of a conformance claim.

    \b
    Example:
      tck parity old.py --plan plan.toml --save gold.json
      tck parity new.py --plan plan.toml --gold gold.json
    """
    gold_path, save_path, output_path = (None if name is None else Path(name) for name in (gold, save, output))
    with ProgressDisplay("subjects") as progress, publishing_errors():
        result = _run(target, Path(plan), gold_path, save_path, output_path, progress)
    format = format or format_of(output, _SUFFIXES)
    if format == "html":
        write_result(parity_page(result), output)
    else:
        print_result(format, lambda: parity_document(result), lambda: result, output)
    click.get_current_context().exit(result.exit_code)


def _run(
    target: str, plan_path: Path, gold_path: Path | None, save: Path | None, output: Path | None, progress: Progress
) -> Scorecard:
    """Evaluates and scores. `output` is only checked here, so that a bad path is refused before the long work."""
    plan = validated(Plan, read_toml(plan_path), plan_path)
    flags_path, file = (plan_path.parent / name if name else None for name in (plan.flags, plan.population.file))
    flags = read_flags(flags_path) if flags_path else None
    population = survey(file) if file else Population(plan.population.size or 0)
    if population.size * len(plan.rollout) > MAX_EVALUATIONS:
        message = f"{plan_path} asks for more than the limit of {MAX_EVALUATIONS:,} evaluations."
        raise SetupError(message, "Use fewer subjects, or split the rollouts over several plans.")
    gold = _read_gold(gold_path, plan, population) if gold_path else {}
    check_output(save, "--save", Kind.GOLD)
    check_output(output, "-o")
    if save and output and os.path.realpath(save) == os.path.realpath(output):
        raise SetupError(f"-o would overwrite {save}, which --save names too.", "Choose another -o.")
    progress.add(target, population.size)
    with Worker(target) as worker:
        run, seeded = _evaluate(worker, plan, population, flags, progress)
    notes = [*_gold_notes(gold_path, plan, gold)]
    if flags is not None and seeded is False:
        notes.append(f"{flags_path} was not seeded: this backend is read as it is.")
    if save and (why := _why_not_gold(run)):
        notes.append(f"{save} was not written: {why}")
        save = None
    elif save:
        source = f"{run.name} ({run.provider})" if run.provider else run.name
        write_whole(save, to_json(snapshot_of(source, population, plan.rollout, run.samples).model_dump()))
    scorecard = judge_parity(plan.rollout, run, gold, needs_gold=gold_path is not None)
    return scorecard.model_copy(update={"saved": str(save) if save else None, "notes": notes})


def _why_not_gold(run: PopulationRun) -> str | None:
    """Says why the run cannot be saved as gold. One bad flag is enough, since the earlier gold for it would be lost."""
    if run.evaluated != run.size or not run.samples:
        return "a run that is incomplete cannot be gold."
    for flag, sample in run.samples.items():
        if not (evidence := evidence_of(sample)).is_enough:
            return evidence.sentence(f"have a value for {show(flag)}")
        if why := why_unwitnessed(sample):
            return f"{show(flag)} shows no rollout. {why}"
    return None


def _read_gold(path: Path, plan: Plan, population: Population) -> dict[str, Sample]:
    types = {rollout.flag: rollout.type for rollout in plan.rollout}
    if not _is_json(path):
        return read_gold_table(path, types, population)
    snapshot = read_stored(path, Snapshot, "gold", _HOW_TO_SAVE)
    for flag, gold in snapshot.flags.items():
        if types.get(flag, gold.type) != gold.type and {types[flag], gold.type} != {"integer", "float"}:
            raise SetupError(f"{path} has {show(flag)} as {gold.type}, and the plan asks for it as {types[flag]}.")
    return snapshot.samples(population)


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json" or head_of(path).lstrip().startswith("{")


def _gold_notes(path: Path | None, plan: Plan, gold: Mapping[str, Sample]) -> Iterator[str]:
    for rollout in plan.rollout if path else ():
        if rollout.flag not in gold:
            yield f"{path} has nothing for the flag {show(rollout.flag)}."
    if path and _is_json(path) and any(sample.answers is None for sample in gold.values()):
        yield f"{path} is of other subjects, or of the same in another order, so only shares were compared."


def _evaluate(
    worker: Worker, plan: Plan, population: Population, flags: FlagSet | None, progress: Progress
) -> tuple[PopulationRun, bool | None]:
    """Returns the answers, and whether the backend was seeded with the flags (None if the worker died)."""
    evaluated = 0

    def follow(count: int) -> None:
        nonlocal evaluated
        evaluated += count
        progress.advance(worker.target, count)

    with must_survive(f"{worker.target} does not import"):
        name = worker.call(jobs.adoption_name)
    try:
        found: dict[str, Any] = worker.call(
            jobs.evaluate,
            follow,
            population=asdict(population),
            questions=[[r.flag, r.type, encode(r.typed(r.default))] for r in plan.rollout],
            flags=None if flags is None else flags.to_flagd(),
            planned=[label for r in plan.rollout for label in r.shares or ()],
        )
    except WorkerDied as death:
        last_line = death.output.strip().rpartition("\n")[2]
        found = {"failure": f"The worker {death.how}" + (f", after printing {show(last_line)}." if last_line else ".")}
    seeded = found.pop("seeded", None)
    samples = {
        flag: Sample(**sample | {"splits": [SplitFacts(*split) for split in sample["splits"]]})
        for flag, sample in found.pop("samples", {}).items()
    }
    return PopulationRun(name, population.size, evaluated, samples, **found), seeded
