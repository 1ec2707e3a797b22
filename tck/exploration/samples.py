"""Sample values that code often mishandles.

A value's twins are different values that careless code treats as equal, such as "Gold" and "gold".
"""

# ruff: noqa: SIM905, RUF001 (a word to a line would take pages, and the lookalikes are the point)

from __future__ import annotations

import math
import unicodedata
from datetime import UTC, datetime, timedelta, timezone
from typing import Any
from urllib.parse import quote, unquote

WORDS = "pro free team gold blue green north south checkout search basket banner".split()
NAMES = "plan region tier beta seats score city device email country ClientID accountTier signup_source".split()

TEXTS = [
    *"0 1 -1 +1 007 1.0 1.10 .5 1e3 1E5 0x1F 1_000 1,5 -0 42 9007199254740993 12345678901234567890123 ٤٢ ² 50%".split(),
    *"true false True FALSE on off yes no null None nil undefined NaN Infinity -inf default DISABLED ERROR".split(),
    *'{} [] [1,2] {"a":1} "quoted" \'single\' { ] "" <b>&amp;</b> <!--x--> a\\b \\n \\u0041 C:\\new\\'.split(),
    *"%s %d %20 %2F %zz 100% {0} {name} ${HOME} $HOME {{x}} $1 $ref #tag @home ~ * ? . .. / // - _ =1+1".split(),
    *"a,b a;b a|b a:b a=b a&b=c a+b a/b a.b a_b a#b a?b --flag http://example.com/a?b=c#d Ann+1@Example.com".split(),
    *"2024-02-29 2024-01-02T03:04:05Z 2024-01-02T03:04:05.000+02:00 12:30 1.2.3 v1.02.0-rc.1 10.0.0.1 YQ==".split(),
    *"5C3D8535-F81A-4478-A6D3-AFAA4D51199E 5c3d8535f81a4478a6d3afaa4d51199e anonymous Aa BB camelCase UPPER".split(),
    *"é e\u0301 Zürich straße İstanbul ıi ǅ ΟΔΟΣ ﬁn Ａ１ Å 東京 שלום Привет Ã© ÿ € 🚩 𝒳".split(),
    *"👩\u200d👩\u200d👧 a🚩b YWJj".split(),
    *["", " ", "  ", " a", "a ", "a b", "a  b", "a, b", "\t", "a\tb", "\n", "a\n", "a\nb", "a\r\nb", "\r", "a\0b"],
    *["\0", "\x1b[0m", "\x7f", "\x85", "a\xa0b", "\u2028", "\u200b", "\ufeffa", "\u202ea", "\ufffd", "\uffff", "\xad"],
    *["“a”", "it's", "a–b", "…", '{"a": 1} ', "a // b", "/* a */", "a # b"],
]
LENGTHS = [33, 37, 65, 101, 129, 201, 256, 257, 300, 513, 1001, 1025, 2049, 4097, 8193]
SIZES = [11, 17, 33, 51, 65, 101, 129, 257, 1001]
DEPTHS = [3, 4, 5, 6, 7, 9, 11, 13, 17, 20]

INTEGERS = [
    *[0, 1, -1, -2, 2, 7, 10, 42, 99, 100, 101, 200, 404, 1000, -1000, 65, 1_000_000, 1_000_001, 123_456_789, 10**9],
    *(sign * 2**bits + step for bits in (7, 8, 15, 16, 24, 31, 32) for sign in (1, -1) for step in (-1, 0, 1)),
    *[1_700_000_000, 1_700_000_000_123, 10**10, 10**15, 10**15 + 1, 2**53 - 1, 1 - 2**53, 2**53 - 2],
    *[2**53, 2**53 + 1, -(2**53) - 1, 2**61 - 1, 2**63 - 1, -(2**63), 10**18 + 1],
]
FLOATS = [
    *[0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 1.5, 2.5, 10.0, 100.0, 0.1, 0.1 + 0.2, 1 / 3, 2.675, 99.99, -273.15, math.pi],
    *[1e-5, 1e-7, 1e-10, -1e-9, 1e-16, 1e-40, 1e-300, 5e-324, 2.2250738585072014e-308, 1.7976931348623157e308],
    *[1e6, 1e15, 1e16, 1e21, 1e22, -1e100, 3.5e38, 16777217.0, 2.0**31, -(2.0**31), 2.0**32, 2.0**53 - 1, 2.0**63],
    *[0.9999999999999999, 1.0000000000000002, 3.0000001, 9.9999999999, 1e9 + 0.5, 1e15 + 0.5, 123456789.12345679],
]
MOMENTS = [
    datetime(2024, 2, 29, 12, 30, 15, tzinfo=UTC),
    datetime(2024, 2, 29, 12, 30, 15, 250000, timezone(timedelta(hours=5, minutes=45))),
    datetime(2024, 12, 31, 23, 59, 59, 999000, timezone(timedelta(hours=-8))),
    datetime(2024, 1, 1),
    datetime(1970, 1, 1, tzinfo=UTC),
    datetime(1969, 7, 20, 20, 17, tzinfo=UTC),
    datetime(2038, 1, 19, 3, 14, 8, tzinfo=UTC),
    datetime(9999, 12, 30, tzinfo=UTC),
]

# Names that are special to some provider, protocol or language.
RESERVED_NAMES = [
    *"key id kind name type value values variant reason metadata context attributes flags flag flagKey".split(),
    *"default defaultValue error errorCode errorDetails state enabled data items keys length size self class".split(),
    *"user userId user_id email ip country anonymous custom timestamp time version locale".split(),
    *"flag_key password token secret größe 名前 🚩 ID Plan".split(),
    *"targeting_key targetingkey TargetingKey targeting-key constructor __proto__ toString __class__ _private".split(),
    *"$id $ref $type $schema @type x-request-id user.id a.b.c a/b a:b a[0] 0 1 007 true null".split(),
    *["", " ", "first name", " padded ", "a=b", "a,b", 'a"b', "a\nb", "n" * 70, "n" * 300],
]
WHOLE_KEYS = [
    *"constructor __proto__ toString flags metadata default null true None 0 123 007 1.0 a A _ - * ... % %00".split(),
    *["", " ", ".", "..", "é", "🚩", "$evaluators", "bulk", "undefined"],
]
KEY_PARTS = [
    *"/ // /../ /./ ? # % %2F %20 %25 %41 + & = ; : :: , . .. _ __ -- | ~ ! @ $ * ' \" \\ ( [0] {x} < ^ `".split(),
    *["X", " ", "  ", "\t", "\n", "é", "e\u0301", "ß", "İ", "旗", "🚩", "ﬁ", "\xa0", "\u200b", ".json", "-v2", "01"],
]
VARIANT_NAMES = [
    *"on off true false 0 1 01 default null None control Control disabled error A a.b a/b a:b größe 🚩".split(),
    *["variant b", " padded ", "v" * 70, "v" * 300],
]
# Each pair becomes equal if it is case-folded, trimmed, escaped, parsed, hashed or truncated.
TWINS = [
    *[("caf\xe9", "cafe\u0301"), ("\ufb01le", "file"), ("straße", "strasse"), ("Émile", "émile"), ("naïve", "naive")],
    *[("Gold", "gold"), ("ann@Example.com", "ann@example.com"), ("left", " left"), ("right", "right ")],
    *[("end", "end\n"), ("two words", "two  words"), ("one two", "one+two"), ("un deux", "un%20deux")],
    *[("in/out", "in%2Fout"), ("path", "path/"), ("new-ui", "new_ui"), ("old.ui", "old-ui"), ("darkMode", "dark_mode")],
    *[("100", "0100"), ("1.5", "1.50"), ("1000", "1e3"), ("9007199254740992", "9007199254740993"), ("true", "True")],
    *[("xAa", "xBB"), ("listen", "silent"), ("to東京", "to大阪"), ("go🚩", "go🚀"), ("zero", "ze\u200bro")],
    *[("k" * 130 + "a", "k" * 130 + "b"), ("a" + "k" * 70, "b" + "k" * 70), ("k" * 40 + "a" + "k" * 40, "k" * 81)],
]
NUMBER_TWINS = [(-1, -2), (5, 2**32 + 5), (2**24, 2**24 + 1), (0.3, 0.1 + 0.2), (1e-9, 2e-9), (7.25, 7.75), (3, -3)]
SEPARATORS = ["", ":", "|", "/", ",", "-", "_", ".", "=", "&", ";", " ", "::", "#", "\0", "\n"]


def twins_of(value: Any) -> list[Any]:
    """Returns at least one twin, of the same type."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, str):
        found: list[Any] = _twin_texts(value)
    elif isinstance(value, int):
        found = [value + 1, value - 1, -value, value * 10, value // 10, value + 2**8, value + 2**16, value + 2**32]
    else:
        found = [math.nextafter(value, 0), math.nextafter(value, math.inf), -value, value + 1e-9, value + 0.001]
        found = [twin for twin in (*found, value + 0.25, round(value, 2), float(int(value))) if math.isfinite(twin)]
    return [twin for twin in dict.fromkeys(found) if twin != value]


def _twin_texts(text: str) -> list[str]:
    middle = len(text) // 2
    other = "y" if text[middle : middle + 1] == "x" else "x"
    return [
        *(text.upper(), text.lower(), text.casefold(), text.capitalize(), text.strip(), " ".join(text.split())),
        *(unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKC")),
        *(f"{text} ", f" {text}", f"{text}\n", f"{text}/", f"{text}x", f"x{text}", f"0{text}", f"{text}0"),
        *(text[:-1], text[1:], text[:-1] + other, text[:middle] + other + text[middle + 1 :], text[::-1]),
        *(text[:-2] + text[-2:][::-1], text.lstrip("0"), text.replace("Aa", "BB"), quote(text), unquote(text)),
        *(text.replace(old, new) for old, new in ("-_", "_-", "._", "-.", " +", "+ ", "/_", " _", ":_")),
        *(text.replace("-", ""), text.replace("_", ""), "".join(filter(str.isalnum, text))),
        *(text.encode("ascii", errors).decode() for errors in ("ignore", "replace")),
        "".join(chr(ord(c) + 1) if c.isalpha() and "\xe0" <= c < "\ud000" else c for c in text),
    ]


def lookalikes_of(value: Any) -> list[Any]:
    """Returns values of other types that a loose comparison finds equal."""
    if isinstance(value, bool):
        return [int(value), str(value), str(value).lower(), float(value), None]
    if isinstance(value, str):
        found: list[Any] = [[value], {"true": True, "false": False, "": False, "none": None}.get(value.lower())]
        return found + ([int(value)] if value.isascii() and value.isdecimal() and len(value) < 10 else [])
    other = [float(value)] if isinstance(value, int) else [int(value)] if abs(value) < 2**31 else []
    return [str(value), [value], bool(value), *other]
