"""A flag's metadata."""

from tck.core.values import same, show
from tck.suite.definitions import check
from tck.worker.session import Session, expect, expect_members


@check("the flag metadata should be flat")
def metadata_is_flat(session: Session) -> None:
    metadata = session.evaluation.metadata
    expected = "flag metadata whose values are booleans, strings or numbers"
    expect(session.evaluation, is_flat(metadata), expected, f"flag metadata {show(metadata)}")


@check("the flag metadata should be the flag's")
def metadata_is_the_flags(session: Session) -> None:
    """A provider may add members of its own."""
    expect_members(session.evaluation, session.evaluation.metadata, session.flag().metadata, "flag metadata")


@check("the flag metadata should be the flag's in the end")
def metadata_becomes_the_flags(session: Session) -> None:
    wanted = session.flag().metadata

    def has_arrived(metadata: object) -> bool:
        return isinstance(metadata, dict) and all(same(metadata.get(key), value) for key, value in wanted.items())

    session.record(
        session.poll(lambda: session.subject.evaluate([session.request])[0], lambda e: has_arrived(e.metadata))
    )
    metadata_is_the_flags(session)


@check('the flag metadata should have no "{}"', 'the flag metadata should have no "owner"')
def metadata_lacks(session: Session, key: str) -> None:
    metadata = session.evaluation.metadata
    holds = not isinstance(metadata, dict) or key not in metadata
    expect(session.evaluation, holds, f"no {show(key)}, which is another flag's", f"flag metadata {show(metadata)}")


def is_flat(metadata: object) -> bool:
    if not isinstance(metadata, dict):
        return metadata is None
    return all(isinstance(value, (bool, str, int, float)) for value in metadata.values())
