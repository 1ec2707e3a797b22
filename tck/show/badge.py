"""Renders a report as an SVG badge with the parts of its headline. Several reports give a stack of badges."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tck.output.document import one_line, shortened
from tck.report.summary import provenance
from tck.show.overview import claimed_parts
from tck.show.render import suite_of
from tck.show.result import ReportStatus, ShownReport, ShownReports

_Segment = tuple[str, str]  # Its text and its colour.

_LABEL, _GREY, _GREEN, _RED, _AMBER, _VIOLET = "#3b414b", "#666e7a", "#1a7f45", "#c1272d", "#946200", "#6b4fbb"
_COLOURS = {"good": _GREEN, "bad": _RED, "doubt": _AMBER}
_HEIGHT, _GAP, _PADDING = 20, 4, 7
_MAX_LABEL = 40  # Keeps the badge within the width of a README.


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
    reports = [shown.report for shown in all_shown.reports if shown.report]
    if origins := [one_line(f"{report.name}: {text}") for report in reports if (text := provenance(report))]:
        _add(root, "desc").text = "\n".join(origins)
    for number, segments in enumerate(badges):
        _draw(root, number, segments)
    indent(root)
    return tostring(root, encoding="unicode") + "\n"


def _segments(shown: ShownReport) -> list[_Segment]:
    label, report = (shortened(one_line(shown.label), _MAX_LABEL), _LABEL), shown.report
    if shown.status in (ReportStatus.UNSOUND, ReportStatus.UNREADABLE):
        return [label, (str(shown.status), _RED)]
    if report is None or not report.results:
        segments = [("no scenarios", _GREY)]
    else:
        segments = [(part.text, _COLOURS.get(part.tone, _GREY)) for part in claimed_parts(shown)]
    if shown.status is ReportStatus.UNCHECKED:
        return [label, (str(shown.status), _VIOLET), *segments]
    return [label, *segments]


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
    """Estimates a character's width in pixels, in Verdana at 11 px."""
    if character in "mwMW…" or unicodedata.east_asian_width(character) in "WF":
        return 10.5
    return 3.8 if character in " fijlrtI.,:;'!()-" else 7.5 if character.isupper() else 6.7


def _add(parent: Element | None, tag: str, **attributes: object) -> Element:
    spelled = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    return Element(tag, spelled) if parent is None else SubElement(parent, tag, spelled)
