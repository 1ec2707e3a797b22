"""Choosing a flag and evaluating it."""

from dataclasses import replace

from tck.conformance.scenario import request_for
from tck.core.observations import Request
from tck.core.values import FlagType
from tck.suite.definitions import MANNERS, step
from tck.worker.session import Session, parsed


@step(
    'a {type}-flag with key "{}" and a default value "{}"',
    'a Boolean-flag with key "boolean-flag" and a default value "false"',
)
def choose_flag(session: Session, type: FlagType, key: str, default: str) -> None:
    session.request = Request(key, type, parsed(default, type))


@step('the flag "{}"', 'the flag "boolean-flag"')
def choose_seeded_flag(session: Session, key: str) -> None:
    """It is asked for as its own type, with a default that differs from what it should give."""
    session.request = request_for(session.flag(key), session.context)


@step("the flag was evaluated {manner}", "the flag was evaluated with details")
def evaluate(session: Session, manner: str) -> None:
    """Through the client, "with details", "asynchronously" or "inside an event loop". On the provider itself,
    "directly", "with minimal arguments" or "directly and asynchronously"."""
    via, style = MANNERS[manner]
    session.request = replace(session.request, via=via, style=style)
    session.evaluate()


@step("the caller changed the structure that it got {manner}", "the caller changed the structure that it got directly")
def evaluate_and_tamper(session: Session, manner: str) -> None:
    via, style = MANNERS[manner]
    session.evaluate(replace(session.request, via=via, style=style, tamper=True))


@step("the resolved value is remembered")
def remember(session: Session) -> None:
    session.remembered = session.evaluation
