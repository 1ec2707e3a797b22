"""Evaluates a population in a worker, for `tck parity`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from tck.core.answers import ANSWERED, Answer, FlagQuestion
from tck.core.capabilities import Need
from tck.core.errors import ProviderFault, SetupError
from tck.core.flags import FlagSet
from tck.core.observations import Context
from tck.core.redaction import Redactor, shortened
from tck.core.values import decode, show
from tck.parity.population import Population
from tck.parity.sample import MAX_VALUES, NO_VALUE, Sample, label_of, pack
from tck.parity.splits import SplitFinder
from tck.rules.branches import rules_of
from tck.worker.evaluator import Evaluator, NotReady, batches
from tck.worker.host import Host
from tck.worker.stack import Stack

_MAX_ASKED_AGAIN = 10_000  # Enough to notice that one subject in a thousand is unstable.


def adoption_name(host: Host) -> str:
    """Returns the name of the target's only adoption."""
    return host.only_adoption().name


def evaluate(
    host: Host,
    population: dict[str, Any],
    questions: list[list[Any]],
    flags: dict[str, Any] | None,
    planned: list[str],
) -> dict[str, Any]:
    """Returns the members of a `PopulationRun`. Sends the number of subjects of each batch as progress."""
    stack = Stack(host, *host.adoptions.values(), surrounded=False)
    flag_set = FlagSet() if flags is None else FlagSet.from_flagd(flags)
    own = {*planned, *(label_of(value) for flag in flag_set.values() for value in flag.variants.values())}
    by_flag = [
        _FlagAnswers(FlagQuestion(flag, type, decode(default)), host.redactor, own) for flag, type, default in questions
    ]
    run: dict[str, Any] = {}
    with stack.opened():
        run["seeded"] = flags is not None and _seed(stack, flag_set)
        try:
            with Evaluator(stack) as evaluator:
                evaluator.start()
                rules, base = rules_of(flag_set), stack.base_context.flat() if stack.base_context else {}
                for answers in by_flag:
                    if (rule := rules.get(answers.question.flag)) and rule.splits:
                        answers.finder = SplitFinder(rule, base)
                _evaluate_population(host, evaluator, Population(**population), by_flag)
            run["samples"] = {answers.question.flag: asdict(answers.sample()) for answers in by_flag}
        except NotReady as failure:
            run["failure"] = f"The provider did not start: {failure.cause}."
        except ProviderFault as fault:
            run["fault"] = f"{fault}."
        stack.control.confirm()  # A backend that has died is not the provider's fault.
    run["provider"] = " ".join(filter(None, (stack.identity.name, stack.identity.version))) or None
    return run | {name: host.redactor.value(run.get(name)) for name in ("provider", "failure", "fault")}


def _seed(stack: Stack, flags: FlagSet) -> bool:
    control = stack.control
    can_seed = control.is_managed and Need.FLAGS in control.abilities
    if can_seed:
        control.seed(flags)
    return can_seed


def _evaluate_population(
    host: Host, evaluator: Evaluator, population: Population, by_flag: Sequence[_FlagAnswers]
) -> None:
    """Evaluates every flag for every subject, and then again for subjects spread over the population."""
    stride = -(-population.size // _MAX_ASKED_AGAIN)
    again: list[tuple[int, Context]] = []
    for batch in batches(enumerate(population)):
        for answers in by_flag:
            contexts = [context for _, context in batch]
            answers.add(contexts, evaluator.answers([(answers.question, context) for context in contexts]))
        again += [(position, context) for position, context in batch if position % stride == 0]
        host.progress(len(batch))
    # In reverse, so that a provider that assigns values round-robin gives different answers.
    for batch in batches(reversed(again)):
        for answers in by_flag:
            repeated = evaluator.answers([(answers.question, context) for _, context in batch])
            answers.compare((position for position, _ in batch), repeated)


class _FlagAnswers:
    """Collects one flag's answers, at a byte for each subject."""

    def __init__(self, question: FlagQuestion, redactor: Redactor, own: set[str]) -> None:
        """`own` are the labels of the values that the plan or the flags name. Those cannot leak the base context."""
        self.question, self._redactor, self._own = question, redactor, own
        self._positions: dict[str, int] = {}
        self._by_repr: dict[str, int] = {}
        self._answers = bytearray()
        self._errors: Counter[str] = Counter()
        self._asked_again = self._unstable = 0
        self._has_resolved = False
        self._reached = bytearray()
        self.finder: SplitFinder | None = None

    def add(self, contexts: Sequence[Context], answers: Sequence[Answer]) -> None:
        self._has_resolved = self._has_resolved or any(answer.is_resolved(self.question.default) for answer in answers)
        if self.finder:
            self._reached.extend(map(self.finder.number_for, contexts))
        for answer in answers:
            self._answers.append(byte := self._byte_for(answer))
            if byte == NO_VALUE:
                self._errors[shortened(self._redactor.value(str(answer.error_code or "GENERAL")), 60)] += 1

    def compare(self, positions: Iterable[int], answers: Iterable[Answer]) -> None:
        for position, answer in zip(positions, answers, strict=True):
            self._asked_again += 1
            self._unstable += self._byte_for(answer) != self._answers[position]

    def sample(self) -> Sample:
        counts = {label: self._answers.count(position) for label, position in self._positions.items()}
        sample = Sample(counts, dict(self._errors), pack(self._answers), self._asked_again, self._unstable)
        splits, reached = (self.finder.facts, pack(self._reached)) if self.finder else ([], None)
        return replace(sample, has_only_defaults=not self._has_resolved, splits=splits, reached=reached)

    def _byte_for(self, answer: Answer) -> int:
        if answer.error_code or answer.outcome != ANSWERED or answer.reason == "ERROR":
            return NO_VALUE
        # Labels are cached by repr, since making one takes as long as an evaluation.
        text = repr(answer.value)
        if (position := self._by_repr.get(text)) is None:
            position = self._position(label_of(answer.value))
            if len(self._by_repr) < 2 * MAX_VALUES:
                self._by_repr[text] = position
        return position

    def _position(self, label: str) -> int:
        flag = show(self.question.flag)
        if self._redactor.finds_a_secret(label):
            raise SetupError(f"A value of the flag {flag} holds one of the adoption's secrets, so it cannot be shown.")
        if label not in self._own and self._redactor.text(label) != Redactor().text(label):
            hint = "If it is one of the flag's own values, name it in the plan's weights."
            raise SetupError(f"A value of the flag {flag} echoes the base context, so it cannot be shown.", hint)
        if self._positions.setdefault(label, len(self._positions)) == MAX_VALUES:
            hint = "A rollout serves a few values. Leave this flag out of the plan."
            raise SetupError(f"The flag {flag} has more than the limit of {MAX_VALUES} different values.", hint)
        return self._positions[label]
