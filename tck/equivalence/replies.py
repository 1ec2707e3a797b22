"""Makes a provider's answers fit to be stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tck.core.answers import ANSWERED, Answer, Question
from tck.core.flags import FlagSet
from tck.core.observations import Context
from tck.core.privacy import comparable, foreign_words, words_of
from tck.core.redaction import Redactor, leaves
from tck.core.values import same
from tck.equivalence.cases import Reply

Ask = tuple[Question, Context | None]

_VAGUE_REASONS = (None, "DEFAULT", "ERROR", "UNKNOWN")
_NO_VARIANT = (None, "", "Passed in default")  # The last is that of the SDKs' no-op provider.


class Replies:
    def __init__(self, flags: FlagSet | None, redactor: Redactor, base: Context | None) -> None:
        # The other side may have no base context, so an echo of that is hidden like a secret.
        self._redactor = Redactor(redactor.secrets, leaves(base.flat()) if base else ())
        self._own_words = {key: words_of([flag]) for key, flag in (flags or {}).items()}

    def to(self, asks: Sequence[Ask], answers: Sequence[Answer]) -> list[Reply]:
        """Few answers echo their context, so one that comes again and again is worked out once."""
        known: dict[tuple[int, int], tuple[Reply, str]] = {}
        replies = []
        for (question, context), answer in zip(asks, answers, strict=True):
            if (key := (id(question), id(answer))) not in known:
                words = foreign_words(answer, self._own_words.get(question.flag, ()))
                known[key] = self._reply(question, answer, {}), words
            reply, words = known[key]
            if words and context and any(str(held) in words for _, held in leaves(context.flat())):
                reply = self._reply(question, answer, context.flat())
            replies.append(reply)
        return replies

    def _reply(self, question: Question, answer: Answer, context: dict[str, Any]) -> Reply:
        covered = comparable(answer, context, self._redactor, self._own_words.get(question.flag, ()))
        return Reply(covered, _is_resolved(answer, question.default))


def _is_resolved(answer: Answer, default: Any) -> bool:
    """Some providers give the code default for a flag that they do not have, and report no error."""
    if answer.outcome != ANSWERED or answer.error_code is not None:
        return False
    return answer.reason not in _VAGUE_REASONS or answer.variant not in _NO_VARIANT or not same(answer.value, default)
