"""Choosing a flag and evaluating it."""

from dataclasses import replace

from tck.model.observations import Context, Request
from tck.model.values import FlagType
from tck.session.session import Session, parsed
from tck.session.vocabulary import step


@step(
    'a {type}-flag with key "{}" and a default value "{}"',
    'a Boolean-flag with key "boolean-flag" and a default value "false"',
)
def choose_flag(session: Session, type: FlagType, key: str, default: str) -> None:
    session.request = Request(key, type, parsed(default, type))


@step(
    'a context containing a targeting key with value "{}"', 'a context containing a targeting key with value "user-1"'
)
def set_targeting_key(session: Session, key: str) -> None:
    session.context = replace(session.context or Context(), targeting_key=key)


@step("the flag was evaluated with details")
def evaluate(session: Session) -> None:
    session.evaluate()


@step("the resolved value is remembered")
def remember(session: Session) -> None:
    session.remembered = session.evaluation
