"""What happens to the backend."""

from tck.model.flags import CHANGING_FLAG
from tck.session.session import Session, needed
from tck.session.vocabulary import step


@step("the flag was modified")
def modify(session: Session) -> None:
    """The backend changes `changing-flag` to its other variant."""
    flags = session.control.flags
    changing = needed(flags.get(CHANGING_FLAG), f"the flag {CHANGING_FLAG}")
    session.control.change(flags.with_flags([changing.with_next_variant()]))


@step("the connection is lost")
def lose_connection(session: Session) -> None:
    session.control.stop()


@step("the connection is restored")
def restore_connection(session: Session) -> None:
    session.control.start()
