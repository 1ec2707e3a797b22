"""The jobs that a worker does for `tck parity`."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from tck.core.capabilities import Need
from tck.core.errors import ProviderFault, SetupError
from tck.core.flags import FlagSet
from tck.core.observations import Context, Evaluation, Request
from tck.core.redaction import Redactor, shortened
from tck.core.values import show
from tck.parity.population import Population
from tck.parity.sample import MAX_VALUES, NO_VALUE, Sample, label_of, pack
from tck.worker.evaluator import Evaluator, NotReady
from tck.worker.host import Host
from tck.worker.stack import Stack

_BATCH = 500
_MAX_ASKED_AGAIN = 10_000


def adoption_name(host: Host) -> str:
    """The name of the target's one adoption."""
    return host.only_adoption().name


def evaluate(
    host: Host,
    population: dict[str, Any],
    requests: list[dict[str, Any]],
    flags: dict[str, Any] | None,
    planned: list[str],
) -> dict[str, Any]:
    """The members of a `Trial`. Progress is the number of subjects that were just evaluated."""
    stack = Stack(host, *host.adoptions.values())
    seeded = () if flags is None else FlagSet.from_flagd(flags).values()
    own = {*planned, *(label_of(value) for flag in seeded for value in flag.variants.values())}
    by_flag = [_Answers(Request.from_json(request), host.redactor, own) for request in requests]
    trial: dict[str, Any] = {}
    with stack.opened():
        trial["seeded"] = flags is not None and _seed(stack, FlagSet.from_flagd(flags))
        evaluator = Evaluator(stack)
        try:
            evaluator.start()
            ask = partial(evaluator.ask, stack.harness.evaluate)
            _ask_everyone(host, ask, Population(**population), by_flag)
            trial["samples"] = {answers.flag: asdict(answers.sample()) for answers in by_flag}
        except NotReady as failure:
            trial["failure"] = f"The provider did not start: {failure.cause}."
        except ProviderFault as fault:
            trial["fault"] = f"{fault}."
        finally:
            evaluator.stop()
        stack.control.confirm()  # A backend that has died is not the provider's fault.
    trial["provider"] = " ".join(filter(None, (stack.identity.name, stack.identity.version))) or None
    return trial | {name: host.redactor.value(trial.get(name)) for name in ("provider", "failure", "fault")}


def _seed(stack: Stack, flags: FlagSet) -> bool:
    control = stack.control
    can_seed = control.is_managed and Need.FLAGS in control.abilities
    if can_seed:
        control.seed(flags)
    return can_seed


def _ask_everyone(
    host: Host,
    ask: Callable[[Sequence[Request]], list[Evaluation]],
    population: Population,
    by_flag: Sequence[_Answers],
) -> None:
    stride = -(-population.size // _MAX_ASKED_AGAIN)
    again: list[tuple[int, Context]] = []
    done = 0
    for contexts in _batches(population):
        for answers in by_flag:
            answers.add(ask(answers.requests(contexts)))
        again += [(position, context) for position, context in enumerate(contexts, done) if position % stride == 0]
        done += len(contexts)
        host.progress(len(contexts))
    # Backwards, or a provider that deals values out in turn would give the same answers again.
    for batch in _batches(reversed(again)):
        positions, contexts = zip(*batch, strict=True)
        for answers in by_flag:
            answers.compare(positions, ask(answers.requests(contexts)))


def _batches(items: Iterable[Any]) -> Iterator[Sequence[Any]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, _BATCH)), [])


class _Answers:
    """The answers for one flag, at a byte for each subject."""

    def __init__(self, request: Request, redactor: Redactor, own: set[str]) -> None:
        """`own` are the labels of the values that the plan or the flags name. Those cannot leak the base context."""
        self.flag = request.flag
        self._request, self._redactor, self._own = request, redactor, own
        self._positions: dict[str, int] = {}
        self._by_repr: dict[str, int] = {}
        self._answers = bytearray()
        self._errors: Counter[str] = Counter()
        self._asked_again = self._unstable = 0

    def requests(self, contexts: Iterable[Context]) -> list[Request]:
        flag, type, default = self.flag, self._request.type, self._request.default
        return [Request(flag, type, default, context) for context in contexts]

    def add(self, evaluations: Iterable[Evaluation]) -> None:
        for evaluation in evaluations:
            self._answers.append(answer := self._answer(evaluation))
            if answer == NO_VALUE:
                self._errors[shortened(self._redactor.value(str(evaluation.error_code or "GENERAL")), 60)] += 1

    def compare(self, positions: Iterable[int], evaluations: Iterable[Evaluation]) -> None:
        for position, evaluation in zip(positions, evaluations, strict=True):
            self._asked_again += 1
            self._unstable += self._answer(evaluation) != self._answers[position]

    def sample(self) -> Sample:
        counts = {label: self._answers.count(position) for label, position in self._positions.items()}
        return Sample(counts, dict(self._errors), pack(self._answers), self._asked_again, self._unstable)

    def _answer(self, evaluation: Evaluation) -> int:
        if evaluation.error_code or evaluation.raised or evaluation.reason == "ERROR":
            return NO_VALUE
        # A label costs as much as an evaluation, and a repr next to nothing.
        text = repr(evaluation.value)
        if (position := self._by_repr.get(text)) is None:
            position = self._position(label_of(evaluation.value))
            if len(self._by_repr) < 2 * MAX_VALUES:
                self._by_repr[text] = position
        return position

    def _position(self, label: str) -> int:
        flag = show(self.flag)
        if self._redactor.finds_a_secret(label):
            raise SetupError(f"A value of the flag {flag} holds one of the adoption's secrets, so it cannot be shown.")
        if label not in self._own and self._redactor.text(label) != Redactor().text(label):
            hint = "If it is one of the flag's own values, name it in the plan's weights."
            raise SetupError(f"A value of the flag {flag} echoes the base context, so it cannot be shown.", hint)
        if self._positions.setdefault(label, len(self._positions)) == MAX_VALUES:
            hint = "A rollout serves a few values. Leave this flag out of the plan."
            raise SetupError(f"The flag {flag} has more than the limit of {MAX_VALUES} different values.", hint)
        return self._positions[label]
