"""Random targeting rules, small changes to them, and a judge of whether a change alters the meaning.

Nothing here imports `tck`. The judge evaluates with flagd's own Python core, on random users from a fixed universe.
"""

import copy
import json

from openfeature.contrib.tools.flagd.core.targeting import targeting
from openfeature.evaluation_context import EvaluationContext

WORDS = {"plan": ["free", "pro", "team", "max"], "user.country": ["NO", "SE", "DE", "FR", "US"]}
NUMBERS = {"age": range(16, 24), "user.score": [n / 2 for n in range(8)]}
STARTS, ENDS = ["ad", "admin", "qa"], ["@acme.com", "acme.com", ".org"]
VERSIONS = [f"{major}.{minor}.{patch}" for major in (1, 2) for minor in (0, 1, 2) for patch in (0, 1)]
GROUPS = ["beta", "staff", "vip"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
VERSION_TESTS = ["<", "<=", ">", ">=", "=", "!=", "^", "~"]
VARIANTS = {name: name.upper() for name in "abcd"}
UNIVERSE = {
    **{name: [*words, "none", *(word[:-1] for word in words)] for name, words in WORDS.items()},
    "age": [*range(14, 26), 18.5, 20.5],
    "user.score": [n / 4 for n in range(-3, 18)],
    "email": [a + b for a in ("a", "ad", "admi", "admin", "q", "qa", "zed") for b in (*ENDS, "cme.com", "org", ".net")],
    "version": [f"{a}.{b}.{c}" for a in range(4) for b in range(4) for c in range(3)] + ["2.0.0-rc.1", "1.1.1-rc.1"],
    "beta": [True, False],
    "groups": [[group for n, group in enumerate(GROUPS) if bits >> n & 1] for bits in range(8)],
}
WRONG = [None, "", "18", 7, True, ["pro"]]


def single_test(random):
    word, number = random.choice(list(WORDS)), random.choice(list(NUMBERS))
    low, high = sorted(random.sample(NUMBERS[number], 2))
    return random.choice(
        [
            {random.choice(["==", "!=", "===", "!=="]): [{"var": word}, random.choice(WORDS[word])]},
            {"in": [{"var": word}, random.sample(WORDS[word], random.randint(1, 3))]},
            {random.choice(COMPARISONS): [{"var": number}, low]},
            {random.choice(COMPARISONS): [high, {"var": number}]},
            {random.choice(["<", "<="]): [low, {"var": number}, high]},
            {"starts_with": [{"var": "email"}, random.choice(STARTS)]},
            {"ends_with": [{"var": "email"}, random.choice(ENDS)]},
            {"sem_ver": [{"var": "version"}, random.choice(VERSION_TESTS), random.choice(VERSIONS)]},
            {"==": [{"var": "beta"}, random.choice([True, False])]},
            {"in": [random.choice(GROUPS), {"var": "groups"}]},
        ]
    )


def condition(random, depth=2):
    roll = random.random()
    if not depth or roll < 0.4:
        return single_test(random)
    if roll < 0.52:
        return {"!": [condition(random, depth - 1)]}
    return {random.choice(["and", "or"]): [condition(random, depth - 1) for _ in range(random.randint(2, 3))]}


def result(random, depth, splits):
    roll = random.random()
    if roll < splits:
        cuts = sorted(random.sample(range(1, 100), random.randint(1, 2)))
        weights = [high - low for low, high in zip([0, *cuts], [*cuts, 100], strict=True)]
        by = random.choice([[], [], [{"cat": [{"var": "$flagd.flagKey"}, {"var": "account"}]}]])
        return {"fractional": [*by, *map(list, zip(random.sample(list(VARIANTS), 3), weights, strict=False))]}
    return rule(random, depth - 1, splits) if depth and roll > 0.85 else random.choice(list(VARIANTS))


def rule(random, depth=1, splits=0.1):
    arms = [part for _ in range(random.randint(1, 3)) for part in (condition(random), result(random, depth, splits))]
    return {"if": [*arms, random.choice([None, result(random, depth, splits)])]}


def flag_with(logic):
    return {"state": "ENABLED", "variants": VARIANTS, "defaultVariant": "a", "targeting": logic}


def operations(logic):
    if isinstance(logic, dict):
        yield logic
    for part in logic.values() if isinstance(logic, dict) else logic if isinstance(logic, list) else ():
        yield from operations(part)


def _changes(random, node):
    """Yields each kind of change that fits the operation, with the changed operation."""
    [(name, given)] = node.items()

    def another(options, than):
        return random.choice([option for option in options if option != than])

    def replaced(position, value):
        return {name: [*given[:position], value, *given[position + 1 :]]}

    path = next((part["var"] for part in given if isinstance(part, dict) and "var" in part), None)
    swaps = {"and": "or", "or": "and", "!": "!!", "starts_with": "ends_with", "ends_with": "starts_with"}
    if name in swaps:
        yield "operator", {swaps[name]: given}
    if name in ("starts_with", "ends_with"):
        yield "operator", random.choice([{"==": given}, {"in": given[::-1]}])
        text = given[1]
        yield "bound", replaced(1, random.choice([text[1:], text[:-1], another(STARTS + ENDS, text)]))
    elif name == "sem_ver":
        yield "operator", replaced(1, another(VERSION_TESTS, given[1]))
        parts = list(map(int, given[2].split(".")))
        position = random.randrange(3)
        parts[position] += random.choice([1, -1]) if parts[position] else 1
        yield "bound", replaced(2, ".".join(map(str, parts)))
    elif name == "fractional":
        buckets = copy.deepcopy(given)
        one, other = random.sample([bucket for bucket in buckets if isinstance(bucket, list)], 2)
        one[1], other[1] = one[1] - 1, other[1] + 1
        yield "weight", {name: buckets}
    elif name == "in" and path == "groups":
        yield "member", replaced(0, another(GROUPS, given[0]))
    elif name == "in":
        members = random.sample(given[1], len(given[1]) - 1)
        yield "member", replaced(1, members + random.choice([[], [another(WORDS[path], None)]]))
    elif name in (*COMPARISONS, "===", "!==") and path in NUMBERS:
        yield "operator", {another(COMPARISONS if len(given) == 2 else ["<", "<="], name): given}
        position = random.choice([n for n, part in enumerate(given) if not isinstance(part, dict)])
        yield "bound", replaced(position, given[position] + random.choice([1, -1]) * (1 if path == "age" else 0.25))
    elif name in ("==", "!=", "===", "!=="):
        yield "operator", {{"=": "!", "!": "="}[name[0]] + name[1:]: given}
        yield "member", replaced(1, another(WORDS.get(path, [True, False]), given[1]))


def mutated(random, logic, kind):
    """Returns a copy with one change of that kind, or None if it has no place for one."""
    logic = copy.deepcopy(logic)
    places = [(node, new) for node in operations(logic) for found, new in _changes(random, node) if found == kind]
    if not places:
        return None
    node, new = random.choice(places)
    node.clear()
    node.update(new)
    return logic


def users(random, count, odd=0.05):
    """Yields contexts. Each attribute is absent or of a wrong type with the probability `odd`."""
    for number in range(count):
        context = {"targetingKey": f"person{number}", "account": f"account{number}", "user": {}}
        for path, values in UNIVERSE.items():
            *outer, last = path.split(".")
            if (value := random.choice(WRONG if random.random() < odd else values)) is not None:
                (context["user"] if outer else context)[last] = value
        yield context


def served(key, logic, context):
    """The variant that flagd's Python core serves."""
    try:
        return targeting(key, logic, EvaluationContext(context.get("targetingKey"), context)) or "a"
    except (TypeError, ValueError):
        return "error"


def alters_meaning(key, logic, changed, population):
    is_new = json.dumps(logic) != json.dumps(changed)
    return is_new and any(served(key, logic, user) != served(key, changed, user) for user in population)
