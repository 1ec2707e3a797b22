"""The line to paste when a testbed lacks flags."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping

from tck.output.document import Block, Line, Verbatim


def offer_missing_flags(keys: Iterable[str], listed: Mapping[str, str]) -> Iterator[Block]:
    reasons = {**listed, **dict.fromkeys(keys, "the testbed does not serve it")}
    yield Line("If the testbed cannot serve them, give its backend this, and their scenarios count as not tested:")
    yield Verbatim(f"missing_flags={json.dumps(reasons, ensure_ascii=False)}")
