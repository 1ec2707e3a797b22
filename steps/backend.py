"""What happens to the backend and its flags."""

from tck.core.capabilities import Need
from tck.core.flags import CHANGING_FLAG, Flag, Rule
from tck.suite.definitions import step
from tck.worker.session import ScenarioError, Session, parsed


@step("the flag was modified")
def modify(session: Session) -> None:
    """The backend changes `changing-flag` to its other variant."""
    session.control.change(session.control.flags.with_flags([session.flag(CHANGING_FLAG).with_next_variant()]))


@step("every change is undone")
def undo_changes(session: Session) -> None:
    """During an outage, any testbed can do this: it reseeds when it starts."""
    session.control.change(session.seeded)


@step('the flag is switched to its variant "{}"', 'the flag is switched to its variant "hit"')
def switch_variant(session: Session, variant: str) -> None:
    if variant not in session.flag().variants:
        raise ScenarioError(f"The flag {session.flag().key} has no variant {variant}.")
    _put(session, session.flag().replace(default_variant=variant))


@step('the value that the flag serves is edited to "{}"', 'the value that the flag serves is edited to "edited"')
def edit_value(session: Session, value: str) -> None:
    """The variant keeps its name."""
    flag = session.flag()
    _put(session, flag.replace(variants=flag.variants | {str(flag.default_variant): parsed(value, flag.type)}))


@step(
    'the flags "{}" and "{}" are modified together',
    'the flags "rule-on-text" and "changing-flag" are modified together',
)
def modify_two(session: Session, *keys: str) -> None:
    _require_any_change(session)
    session.control.change(session.control.flags.with_flags(session.flag(key).with_next_variant() for key in keys))


@step("the flag is disabled")
def disable(session: Session) -> None:
    _put(session, session.flag().replace(enabled=False))


@step("the flag is deleted")
def delete(session: Session) -> None:
    _require_any_change(session)
    session.control.change(session.control.flags.without([session.flag().key]))


@step('the flag\'s rules are changed to match "{}"', 'the flag\'s rules are changed to match "team"')
def change_rules(session: Session, value: str) -> None:
    flag = session.flag()
    _put(session, flag.replace(rules=[Rule(rule.attribute, value, rule.variant) for rule in flag.rules]))


@step('the flag\'s metadata "{}" is changed to "{}"', 'the flag\'s metadata "owner" is changed to "search"')
def change_metadata(session: Session, key: str, value: str) -> None:
    _put(session, session.flag().replace(metadata=session.flag().metadata | {key: value}))


@step("the connection is lost")
def lose_connection(session: Session) -> None:
    session.control.stop()


@step("the connection is restored")
def restore_connection(session: Session) -> None:
    session.control.start()


def _put(session: Session, flag: Flag) -> None:
    _require_any_change(session)
    session.control.change(session.control.flags.with_flags([flag]))


def _require_any_change(session: Session) -> None:
    if Need.FLAGS not in session.control.abilities:
        raise ScenarioError(f"This backend can change no flag but {CHANGING_FLAG}.")
