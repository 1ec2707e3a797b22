"""`--flags`, coverage and what is published, with flagd's provider on files that stand for live systems."""

import hashlib
import json
import re

import pytest

from tck.core.errors import SetupError
from tck.equivalence.fixtures import read_fixtures
from tck.equivalence.generated import generated_fixture
from tck.equivalence.users import ColumnMapping

from support import EXAMPLES, ROOT, require_node, write
from support.commands import invoke
from support.differences import case, fixture, pasted
from support.schemas import conforming

STACKS = """
    from dataclasses import replace
    from openfeature.contrib.provider.flagd import FlagdProvider
    from openfeature.contrib.provider.flagd.config import ResolverType
    from openfeature.exception import GeneralError
    from tck import Adoption
    from tck.backends import Unmanaged

    def reading(name, file, edit=lambda details, context: details):
        class Edited(FlagdProvider):
            def resolve_string_details(self, flag_key, default_value, evaluation_context=None):
                details = super().resolve_string_details(flag_key, default_value, evaluation_context)
                return edit(details, evaluation_context)

        options = {"resolver_type": ResolverType.FILE, "offline_flag_source_path": file, "deadline_ms": 9000}
        return Adoption(name, Unmanaged(), lambda endpoint: Edited(**options))

    def failing(details, context):
        return replace(details, error_code="PARSE_ERROR", reason="ERROR") if details.variant == "gold" else details

    old, new = reading("old", "old.json"), reading("new", "new.json")
    cached = reading("cached", "old.json", lambda details, _: replace(details, reason="CACHED"))
    numbering = reading("numbering", "old.json", lambda details, _: replace(details, variant="1", reason="SPLIT"))
    broken = reading("broken", "old.json", failing)
    linking = reading("linking", "old.json", lambda d, c: replace(d, value=f"https://a.test/{c.attributes['email']}"))
"""
AGE, PLAN, EMAIL = ({"var": name} for name in ("age", "plan", "email"))
PRO = {"==": [PLAN, "pro"]}


def flags(*arms, **members):
    variants = {"gold": "Gold", "silver": "Silver", "std": "Standard"}
    targeting = {"targeting": {"if": list(arms)}} if arms else {}
    return {
        "flags": {"tier": {"state": "ENABLED", "variants": variants, "defaultVariant": "std"} | targeting | members}
    }


class Migration:
    def __init__(self, folder):
        self.folder = folder
        write(folder / "stacks.py", STACKS)

    def serve(self, old, new=None):
        write(self.folder / "old.json", json.dumps(old))
        write(self.folder / "new.json", json.dumps(new or old))
        return self

    def check(self, *options, stacks="old new", source=("--flags", "old.json")):
        named = [stack if "." in stack else f"stacks.py:{stack}" for stack in stacks.split()]
        finished = invoke("equivalence", *named, *source, "--out", "out", *options, cwd=self.folder)
        assert finished.code != 2, finished.err
        self.diff = conforming(json.loads((self.folder / "out/diff.json").read_text()), "equivalence")
        self.branches = [b for v in self.diff["verdicts"] for flag in v["coverage"] for b in flag["branches"]]
        self.statuses = [branch["status"] for branch in self.branches]
        self.published = finished.out + finished.err + (self.folder / "out/diff.md").read_text()
        return finished

    def again(self, *options, **more):
        """Judges the last run's captures."""
        return self.check(
            *options, stacks=" ".join(f"out/{stack['name']}.json" for stack in self.diff["stacks"]), **more
        )

    def allowing(self, text):
        return "--allow", pasted(self.folder / "allow.toml", text)

    def accepting_offers(self, finished):
        return self.allowing("".join(re.findall(r'\[\[allow\]\].*?rationale = ""\n', finished.out, re.DOTALL)))


@pytest.fixture
def migration(tmp_path):
    return Migration(tmp_path)


def test_the_guides_first_command_prints_what_the_guide_shows(tmp_path):
    require_node(EXAMPLES / "javascript")
    folder = EXAMPLES / "equivalence"
    stacks = (f"{folder}/languages.py:{name}" for name in ("python", "javascript"))
    finished = invoke("equivalence", *stacks, "--flags", folder / "flags.yaml", "--values-only", cwd=tmp_path)
    shown = (ROOT / "docs/migration.md").read_text().partition("```text\n")[2].partition("```")[0]
    assert (finished.code, list(tmp_path.iterdir())) == (1, [])
    assert shown in finished.out


def test_a_moved_bound_is_shown_by_the_smallest_context(migration):
    old, new = (flags(PRO, "gold", {test: [AGE, 18]}, "silver") for test in (">=", ">"))
    finished = migration.serve(old, new).check("--values-only")
    assert finished.code == 1
    assert 'With {"age": 18, "targetingKey": "user-0"}: "Silver" → "Standard".' in finished.out
    assert migration.diff["causes"][0]["context"] == {"age": 18, "targetingKey": "user-0"}


def test_a_capture_from_the_flags_stands_in_until_they_change(migration):
    migration.serve(flags(PRO, "gold", {"fractional": [["silver", 1], ["std", 99]]}))
    options = ("--flags", "old.json", "-o", "saved/old.json", "--format", "json")
    result = conforming(invoke("capture", "stacks.py:old", *options, cwd=migration.folder).json, "capture-result")
    assert (result["exit"], result["coverage"][0]["variants"]) == (0, {"gold": True, "silver": True, "std": True})
    assert (migration.check(stacks="saved/old.json new").code, migration.statuses) == (0, ["reached"] * 3)
    assert migration.serve(flags(PRO, "silver")).check(stacks="saved/old.json new").code == 3


def test_a_column_with_another_name_is_a_gap_until_it_is_mapped(migration):
    migration.serve(flags(PRO, "gold"), flags())
    write(migration.folder / "own/users.csv", "targetingKey,Country,Plan name\nu1,NO,pro\nu2,SE,free\n")
    fixture(migration.folder / "own", flags="../old.json", cross={"contexts": "users.csv"})
    finished = migration.check("--values-only", source=("--fixtures", "own"))
    assert (finished.code, migration.statuses) == (3, ["gap", "reached"])
    assert '? tier: plan == "pro" → gold. No case reached it. It reads plan.' in finished.out
    assert migration.diff["missingAttributes"] == [{"attribute": "plan", "file": "users.csv", "nearest": "Plan name"}]
    cross = {"contexts": "users.csv", "columns": {"Plan name": "plan"}}
    fixture(migration.folder / "own", flags="../old.json", cross=cross)
    assert migration.check("--values-only", source=("--fixtures", "own")).code == 1


def test_fixtures_with_the_same_flag_cover_it_together(migration):
    migration.serve(flags(PRO, "gold"))
    for plan in ("pro", "free"):
        fixture(migration.folder / "own", plan, flags="../old.json", cases=[case("tier", context={"plan": plan})])
    assert (migration.check(source=("--fixtures", "own")).code, migration.statuses) == (0, ["reached"] * 2)


def test_two_live_systems_that_both_lack_the_rule_have_not_reached_it(migration):
    write(migration.folder / "described.json", json.dumps(flags(PRO, "gold")))
    finished = migration.serve(flags()).check(source=("--flags", "described.json"))
    assert (finished.code, migration.statuses) == (3, ["gap", "reached"])
    assert "no stack served its variant" in finished.out


def test_a_branch_that_both_sides_answer_with_an_error_is_not_reached(migration):
    finished = migration.serve(flags(PRO, "gold")).check(stacks="broken broken")
    assert (finished.code, migration.statuses) == (3, ["gap", "reached"])


@pytest.mark.parametrize(
    ("served", "statuses"),
    [
        (flags({">": [AGE, 10]}, "gold", {">": [AGE, 20]}, "silver"), "reached unreachable reached"),
        (flags(True, {"fractional": [["gold", 0], ["silver", 1]]}), "unreachable reached unreachable"),
        (flags(PRO, "gold", state="DISABLED"), "unreachable unreachable"),
        (flags(PRO, "gold", defaultVariant=None), "reached reached"),
    ],
)
def test_a_branch_that_cannot_be_reached_is_no_gap(migration, served, statuses):
    finished = migration.serve(served).check()
    assert (finished.code, migration.statuses) == (0, statuses.split())
    assert finished.out.count("It cannot be reached") == statuses.count("unreachable")


@pytest.mark.parametrize("is_alone", [True, False])
def test_an_unsolved_operator_is_named_and_takes_a_context_or_an_entry(migration, is_alone):
    hard = {"==": [{"*": [AGE, AGE]}, 1369]}
    finished = migration.serve(flags(hard if is_alone else {"or": [PRO, hard]}, "gold")).check()
    [gap] = (branch for branch in migration.branches if branch["status"] == "gap")
    assert (finished.code, gap["operators"], gap["attributes"]) == (3, ["*"], ["age"])
    allow = migration.accepting_offers(finished)
    assert (migration.again(*allow).code, migration.diff["verdict"]) == (0, "allowed-difference")
    write(migration.folder / "more.ndjson", '{"age": 37}\n')
    assert migration.check("--contexts", "more.ndjson").code == 0
    assert migration.again("--contexts", "more.ndjson", *allow).code == 1
    assert migration.diff["unusedAllowances"][0]["why"] == "there is no such gap"


def test_a_time_that_has_not_come_is_a_gap(migration):
    finished = migration.serve(flags({">": [{"var": "$flagd.timestamp"}, 10**11]}, "gold")).check()
    assert (finished.code, migration.statuses) == (3, ["gap", "reached"])
    assert "We cannot solve $flagd.timestamp" in finished.out


def test_differences_for_a_wrong_type_can_be_allowed_without_the_others(migration):
    loose, strict = ({test: [AGE, 18]} for test in ("==", "==="))
    finished = migration.serve(flags(loose, "gold"), flags(strict, "gold")).check()
    assert (finished.code, "all where an attribute has the wrong type" in finished.out) == (1, True)
    allow = migration.allowing('[[allow]]\ncontexts = "wrong-type"\nflags = "*"\nrationale = ""\n')
    assert migration.again(*allow).code == 0
    assert migration.serve(flags(loose, "gold"), flags()).check(*allow).code == 1


def test_only_values_and_errors_count_with_values_only(migration):
    migration.serve(flags(PRO, "gold"))
    assert [migration.check(stacks="old numbering").code, migration.again("--values-only").code] == [1, 0]
    allow = migration.allowing('[[allow]]\nfield = "variant"\nflags = "*"\nrationale = ""\n')
    assert migration.again("--values-only", *allow).code == 0
    assert migration.check("--values-only", stacks="old broken").code == 1


def test_static_against_cached_counts_only_on_request_and_an_entry_for_it_is_not_unused(migration):
    assert migration.serve(flags()).check(stacks="old cached").code == 0
    exact = migration.again("--exact-reasons")
    assert (exact.code, migration.again(*migration.accepting_offers(exact)).code) == (1, 0)


def digest(context):
    return hashlib.sha256(json.dumps(context, sort_keys=True).encode()).hexdigest()[:12]


def test_what_is_published_is_the_same_whoever_the_users_are(migration):
    seen = []
    for name in ("ann", "bob"):
        listed = {"in": [EMAIL, [f"{name}@corp.test", "cy@corp.test"]]}
        migration.serve(flags(listed, "gold"), flags({"in": [EMAIL, ["cy@corp.test", f"{name}@home.test"]]}, "gold"))
        write(migration.folder / "users.csv", f"targetingKey,email\nu1,{name}@home.test\n")
        finished = migration.check("--contexts", "users.csv")
        assert "[address 1 of the rule]" in finished.out and ".test" not in migration.published
        seen.append(migration.published)
    assert seen[0] == seen[1]


def test_a_link_with_a_users_address_is_published_without_its_digest(migration):
    migration.serve(flags())
    seen = []
    for name in ("ann", "bob"):
        write(migration.folder / "own/users.csv", f"targetingKey,email\nu1,{name}@home.test\n")
        fixture(migration.folder / "own", flags="../old.json", cross={"contexts": "users.csv"})
        assert migration.check(stacks="old linking", source=("--fixtures", "own")).code == 1
        seen.append(migration.published)
    assert seen[0] == seen[1] and '"Standard" → "[url]"' in seen[0]


def test_a_users_row_is_allowed_by_its_published_id_or_by_its_stored_one(migration):
    migration.serve(flags(), flags(PRO, "gold"))
    write(migration.folder / "users.csv", "targetingKey,plan\nann@home.test,pro\n")
    options = ("--contexts", "users.csv", "--values-only")
    finished = migration.check(*options)
    [finding] = migration.diff["verdicts"][0]["findings"]
    secret = digest({"targetingKey": "ann@home.test", "plan": "pro"})
    assert (secret in finding["id"], secret in migration.published) == (True, False)
    assert migration.again(*options, *migration.accepting_offers(finished)).code == 0
    write(migration.folder / "users.csv", "targetingKey,plan\nu0,free\nann@home.test,pro\n")
    allow = migration.allowing(finding["allowEntry"])
    assert migration.check(*options, *allow).code == 0
    unused = migration.serve(flags()).check(*options, *allow)
    assert (unused.code, "Entry 1" in unused.out, secret in migration.published) == (1, True, False)


def test_a_variant_is_no_echo_of_a_number_and_older_files_that_say_so_still_apply(migration):
    migration.serve(flags())
    own = ("--fixtures", "own")
    fixture(migration.folder / "own", flags="../old.json", cases=[case("tier", context={"seats": 1})])
    migration.check(stacks="old numbering", source=own)
    [finding] = migration.diff["verdicts"][0]["findings"]
    assert finding["right"]["variant"] == "1"
    older_entry = finding["allowEntry"].replace('"1"', '"[context.seats]"')
    assert migration.again(*migration.allowing(older_entry), source=own).code == 0
    today = (migration.folder / "out/numbering.json").read_text()
    write(migration.folder / "saved/older.json", today.replace('"variant": "1"', '"variant": "[context.seats]"'))
    assert migration.check(stacks="saved/older.json out/numbering.json", source=own).code == 0


def users_of(folder, name, text, *columns):
    rule = flags({"and": [PRO, {">": [{"var": "org.seats"}, 1]}, {"==": [{"var": "beta"}, True]}, EMAIL]}, "gold")
    mappings = [ColumnMapping.of(*column.split("=")) for column in columns]
    read = generated_fixture(write(folder / "f.json", json.dumps(rule)), [write(folder / name, text)], mappings)
    return [one.context for one in read.cases if one.source], {one.attribute: one.nearest for one in read.missing}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("u.csv", "Email,Plan Name,Seats,beta\na@b.test,pro,12.0,TRUE\n"),
        ("u.ndjson", '{"email": "a@b.test", "Plan name": "pro", "Seats": 12, "beta": true}'),
    ],
)
def test_columns_are_mapped_and_take_the_type_that_the_rules_expect(tmp_path, name, text):
    contexts, missing = users_of(tmp_path, name, text, "email=targetingKey", "Plan name=plan", "Seats=org.seats")
    expected = {"targetingKey": "a@b.test", "email": "a@b.test", "plan": "pro", "org": {"seats": 12}, "beta": True}
    assert (json.dumps(contexts, sort_keys=True), missing) == (json.dumps([expected], sort_keys=True), {})


def test_each_attribute_that_no_column_gives_is_named_with_the_nearest(tmp_path):
    _, missing = users_of(tmp_path, "u.csv", "targetingKey,E-mail,Plan name,Seat count\nu1,a@b.test,pro,1\n")
    assert missing == {"beta": None, "email": "E-mail", "org.seats": "Seat count", "plan": "Plan name"}


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("u1,pro\nu2,free\n", [], "has no header"),
        ("a@b.test,beta\nc@d.test,stable\n", [], "has no header"),
        ("17,plan\n18,free\n", [], "has no header"),
        ("targetingKey,Plan name\nu1,pro\n", ["Plan=plan"], 'no column "Plan" in .*\nThe nearest is "Plan name"'),
        ("User ID,Plan name\nu1,pro\n", [], 'to targetingKey is "User ID". The nearest to plan is "Plan name"'),
        ("targetingKey,a,b\nu1,x,y\n", ["a=plan", "b=plan"], "both fill plan"),
        ("targetingKey,org.seats\nu1,many\n", [], 'u.csv:2: column org.seats: "many" is not a number'),
    ],
)
def test_a_file_of_users_that_could_be_misread_is_refused(tmp_path, text, columns, cause):
    with pytest.raises(SetupError, match=cause):
        users_of(tmp_path, "u.csv", text, *columns)


def test_a_mapping_need_fit_only_one_of_the_files(tmp_path):
    files = [write(tmp_path / "u.csv", "Plan name\npro\n"), write(tmp_path / "more.ndjson", '{"plan": "max"}')]
    path = write(tmp_path / "f.json", json.dumps(flags(PRO, "gold")))
    read = generated_fixture(path, files, [ColumnMapping("Plan name", "plan")])
    assert {one.source: one.context["plan"] for one in read.cases if one.source} == {
        "u.csv:2": "pro",
        "more.ndjson:1": "max",
    }


def test_a_bad_mapping_in_a_fixture_is_refused(tmp_path):
    write(tmp_path / "u.csv", "targetingKey,a\nu1,1\n")
    with pytest.raises(SetupError, match='cross: the type "int32"'):
        read_fixtures(fixture(tmp_path, **flags(), cross={"contexts": "u.csv", "columns": {"a": "age:int32"}}))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "Give --flags FILE, or --fixtures DIR"),
        ("--fixtures . --contexts users.csv", "--contexts needs --flags"),
        ("--flags old.json --column a=b", "--column needs --contexts"),
        ("--flags old.json --contexts users.csv --column plan", "as in Plan name=plan"),
        ("--flags old.json --contexts users.csv", "has no header"),
    ],
)
def test_unusable_options_are_refused_without_quoting_an_address(migration, options, cause):
    write(migration.serve(flags()).folder / "users.csv", "ann@home.test,pro\n")
    finished = invoke("equivalence", "stacks.py:old", "stacks.py:new", *options.split(), cwd=migration.folder)
    assert (finished.code, cause in finished.err, "ann@" in finished.err) == (2, True, False)
