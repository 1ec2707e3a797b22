"""A report as an SVG badge of counts, never a score. Several reports give one badge below the other."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tck.output.document import one_line, shortened
from tck.report.report import Outcome, tally
from tck.report.summary import count_of
from tck.show.matrix import ReportStatus, ShownReport, ShownReports
from tck.show.render import suite_of

_Segment = tuple[str, str]  # Its text and its colour.

_LABEL, _GREY, _GREEN, _RED, _AMBER, _VIOLET = "#3b414b", "#666e7a", "#1a7f45", "#c1272d", "#946200", "#6b4fbb"
_COLOURS = {Outcome.PASSED: _GREEN, Outcome.FAILED: _RED, Outcome.KNOWN_DEVIATION: _AMBER, Outcome.NOT_TESTED: _VIOLET}
_HEIGHT, _GAP, _PADDING = 20, 4, 7
_MAX_LABEL = 40


def to_badge(all_shown: ShownReports) -> str:
    badges = [_segments(shown) for shown in all_shown.reports]
    title = "; ".join(
        f"{label}, suite {one_line(suite_of(shown))}: {', '.join(text for text, _ in rest)}"
        for shown, ((label, _), *rest) in zip(all_shown.reports, badges, strict=True)
    )
    width, height = max(map(_width, badges)), len(badges) * (_HEIGHT + _GAP) - _GAP
    root = _add(None, "svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height, role="img")
    root.set("aria-label", title)
    _add(root, "title").text = title
    for number, segments in enumerate(badges):
        _draw(root, number, segments)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _segments(shown: ShownReport) -> list[_Segment]:
    label, report = (shortened(one_line(shown.label), _MAX_LABEL), _LABEL), shown.verification.report
    if shown.status in (ReportStatus.UNSOUND, ReportStatus.UNREADABLE):
        return [label, (str(shown.status), _RED)]
    counts = tally(report.results if report else ())
    segments = [(count_of(o, counts[o]), _COLOURS.get(o, _GREY)) for o in Outcome if counts[o]]
    if shown.status is ReportStatus.UNCHECKED:
        segments = [(text, _GREY if colour == _GREEN else colour) for text, colour in segments]
        return [label, (str(shown.status), _VIOLET), *segments]
    return [label, *(segments or [("no scenarios", _GREY)])]


def _draw(root: Element, number: int, segments: Sequence[_Segment]) -> None:
    clip = _add(root, "clipPath", id=f"badge{number}")
    _add(clip, "rect", width=_width(segments), height=_HEIGHT, rx=3)
    badge = _add(
        root,
        "g",
        transform=f"translate(0 {number * (_HEIGHT + _GAP)})",
        clip_path=f"url(#badge{number})",
        font_family="Verdana,'DejaVu Sans',sans-serif",
        font_size=11,
    )
    left = 0
    for text, colour in segments:
        width = _width([(text, colour)])
        _add(badge, "rect", x=left, width=width - 1, height=_HEIGHT, fill=colour)
        # The viewer's font is unknown, so the text is fitted to the estimate.
        length = width - 2 * _PADDING
        fitted = {"textLength": length, "lengthAdjust": "spacingAndGlyphs"}
        _add(badge, "text", x=left + _PADDING, y=14, fill="#fff", **fitted).text = text
        left += width


def _width(segments: Sequence[_Segment]) -> int:
    return sum(round(sum(map(_advance, text))) + 2 * _PADDING for text, _ in segments)


def _advance(character: str) -> float:
    if character in "mwMW…" or unicodedata.east_asian_width(character) in "WF":
        return 10.5
    return 3.8 if character in " fijlrtI.,:;'!()-" else 7.5 if character.isupper() else 6.7


def _add(parent: Element | None, tag: str, **attributes: object) -> Element:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    return Element(tag, spelled) if parent is None else SubElement(parent, tag, spelled)
