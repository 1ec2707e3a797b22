"""YAML is read as flagd reads it, or refused."""

import pytest

from tck.core.errors import SetupError
from tck.files.documents import read_flags, read_json_or_yaml

from support import write

FLAGS = """
    flags:
      express: &base
        state: ENABLED
        variants: {on: true, off: false}
        defaultVariant: off
      other:
        defaultVariant: on
        <<: *base
"""


def value_of(tmp_path, text):
    return read_json_or_yaml(write(tmp_path / "a.yml", text))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ("on", "off", "yes", "NO", "1:30", "1.2.3", "=", "tRUE", "2030-01-31T12:00:00Z")),
        *(("True", True), ("~", None), ("", None), ("'true'", "true"), ("!!str 010", "010"), ("!!float 1", 1.0)),
        *(("1_000", 1000), ("0x10", 16), ("0o10", 8), ("-0", 0), ("1e3", 1000.0), ("10.0", 10.0), (".5", 0.5)),
        ("9007199254740993", 9007199254740993),
        ("{1: a, true: b}", {"1": "a", "true": "b"}),
        ("{<<: [{a: 1}, {a: 2, b: 2, c: 2}], c: 3}", {"c": 3, "a": 1, "b": 2}),
        ("{'<<': 1}", {"<<": 1}),
    ],
)
def test_a_value_is_what_flagd_makes_of_it(tmp_path, text, value):
    assert repr(value_of(tmp_path, f"---\nit: {text}\n---\n")["it"]) == repr(value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_flag_file_keeps_its_variants_names_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "flags.YAML").write_bytes(FLAGS.replace("\n", "\r\n").encode(encoding))
    flags = read_flags(tmp_path / "flags.YAML")
    assert [(flag.default_variant, flag.value) for flag in flags.values()] == [("off", False), ("on", True)]


def test_a_mistake_in_a_flag_has_its_line(tmp_path):
    with pytest.raises(SetupError, match=r"flags.yaml:7: .*defaultVarient"):
        read_flags(write(tmp_path / "flags.yaml", FLAGS.replace("defaultVariant: on", "defaultVarient: on")))


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nzip: 01234", 'a.yml:2: "01234" could be text, a decimal number or an octal one'),
        ("a: 2030-01-31", "a time that flagd rewrites"),
        ("a: 2030-01-31T12:00:00+00:00", "a time that flagd rewrites"),
        ("a: .inf", "JSON cannot hold"),
        ("a: 1e999", "JSON cannot hold"),
        ("a: " + "9" * 5000, "too large"),
        ("a: 1\n'a': 2", 'a.yml:2: the key "a" appears twice'),
        ("1: a\n'1': b", "appears twice"),
        ("1.0: a", "is not text"),
        ("[a]: b", "is not text"),
        ("a: 1\n---\nb: 2", "a.yml:2: a second document"),
        ("a: !!python/object/apply:os.getcwd []", "has no meaning in JSON"),
        ("a: !Ref b", "has no meaning in JSON"),
        ("a: !!int b", "does not fit its tag"),
        ("a: {<<: 1}", "takes a mapping"),
        ("a: &a [*a]", "names no anchor"),
        (LAUGHS, "aliases stand for more than"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]", "aliases stand for more than"),
        (CHAIN, "nested more deeply"),
        ("[" * 500 + "]" * 500, "nested more deeply"),
        ("a:\n\tb: 1", "a.yml:2:1: this is not YAML"),
        ("a: \x01", "this is not YAML"),
        ("# nothing", "is empty"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_ambiguous_or_explosive_is_refused(tmp_path, text, said):
    with pytest.raises(SetupError) as refusal:
        value_of(tmp_path, text)
    assert said in refusal.value.message
