"""A secret is found however a provider's libraries have escaped it."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tck.core.redaction import Redactor

SECRET = "SEKRETaa/b+c (d)!é'~*\"&<\\n%41🚩\t\x01TAIL"
ENCODERS = {
    "url": lambda text: quote(text, safe=""),
    "encodeURI": lambda text: quote(text, safe=";,/?:@&=+$!*'()#"),
    "URLSearchParams": lambda text: quote_plus(text, safe="*").replace("~", "%7E"),
    "html": html.escape,
    "xml": lambda text: html.escape(text).encode("ascii", "xmlcharrefreplace").decode(),
    "json": lambda text: json.dumps(text)[1:-1],
    "php": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "go": lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("<", "\\u003c").replace("&", "\\u0026"),
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
}
secrets = st.just(SECRET) | st.text("%\\&#;ux41amp /+'\"é\x85\xa0旗🚩\n<").map(lambda text: f"SEKRET{text}TAIL")


def assert_only_it_is_redacted(secret, written):
    redactor = Redactor([secret])
    text = f"é%20&lt;\\n {written} %2f&amp;\\t"
    assert redactor.text(text) == "é%20&lt;\\n [redacted] %2f&amp;\\t"
    assert redactor.finds_a_secret(text)


@pytest.mark.parametrize("name", ENCODERS)
def test_each_encoder(name):
    assert_only_it_is_redacted(SECRET, ENCODERS[name](SECRET))


@given(secrets, st.lists(st.sampled_from(sorted(ENCODERS)), max_size=4))
def test_encoders_inside_each_other(secret, names):
    written = secret
    for name in names:
        written = ENCODERS[name](written)
    assert_only_it_is_redacted(secret, written)


@given(secrets, st.randoms(use_true_random=False))
def test_any_of_its_characters_percent_encoded_in_either_case(secret, random):
    def spelled(character):
        return "".join(random.choice(["%{:02x}", "%{:02X}"]).format(byte) for byte in character.encode())

    assert_only_it_is_redacted(secret, "".join(random.choice([c, spelled(c)]) for c in secret))


def test_the_base_context_is_found_escaped_too():
    redactor = Redactor(base=[("mail", "o'neil@x.test"), ("plan", "on"), ("role", "user")])
    text = "o&#x27;neil%40x.test plan%3Don role%3Duser\\nuser userId"
    assert redactor.text(text) == "[redacted] plan%3D[redacted] role%3D[redacted]\\n[redacted] userId"


@given(st.text("%\\&#;uUxXdDcCfF0189٣ amp"))
def test_broken_escapes_are_left_as_they_are(text):
    assert Redactor([SECRET]).text(text) == text


def test_escapes_that_decode_without_end_are_given_up():
    text = f"%{'25' * 2000} &{'amp;' * 2000} " + "\\" * 4096
    assert Redactor([SECRET]).text(text + SECRET) == text + "[redacted]"
