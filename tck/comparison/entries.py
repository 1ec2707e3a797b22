"""Writes allow-list entries as TOML, for the user to paste."""

from __future__ import annotations

import glob
import json
import re

_NEEDS_ESCAPES = re.compile("['\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def pinned_entry(finding_id: str, left: object, right: object) -> str:
    left_text, right_text = (_readable(json.dumps(side, ensure_ascii=False)) for side in (left, right))
    return _entry(finding=finding_id, left=left_text, right=right_text)


def flag_entry(member: str, text: str, flag: str) -> str:
    """Writes an entry that has `flags`. `member` is field, contexts or gap."""
    return _entry(**{member: text}, flags=glob.escape(flag))


def _readable(text: str) -> str:
    """Escapes the characters of JSON text that cannot be printed, or stand between TOML's single quotes."""
    return _NEEDS_ESCAPES.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _entry(**members: str) -> str:
    lines = (f"{name} = {_quoted(text)}\n" for name, text in members.items())
    return f'[[allow]]\n{"".join(lines)}rationale = ""\n'


def _quoted(text: str) -> str:
    if '"' in text and not _NEEDS_ESCAPES.search(text):
        return f"'{text}'"
    return _readable(json.dumps(text, ensure_ascii=False))
