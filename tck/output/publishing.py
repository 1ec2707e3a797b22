"""Removes e-mail addresses from what a command prints about a user's own flags and contexts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from typing import Any

from tck.core.errors import SetupError
from tck.core.privacy import publishable
from tck.output.document import Document


def published_document(document: Document) -> Document:
    return [_published(block) for block in document]


def _published(part: Any) -> Any:
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{field.name: _published(getattr(part, field.name)) for field in fields(part)})
    if isinstance(part, (list, tuple)):
        return [_published(item) for item in part]
    return publishable(part) if isinstance(part, str) else part


def published_error(error: SetupError) -> SetupError:
    return SetupError(*(_published(part) for part in (error.message, error.hint, error.detail)))


@contextmanager
def publishing_errors() -> Iterator[None]:
    """Covers errors too, since one about a file of users may quote a row."""
    try:
        yield
    except SetupError as error:
        raise published_error(error) from None
