import { InMemoryProvider } from "@openfeature/server-sdk";

let current;

function inMemoryFlag({ variants, defaultVariant, state }, rules) {
  const choose = (context) => rules.find((rule) => context[rule.attribute] === rule.value)?.variant ?? defaultVariant;
  return {
    variants,
    defaultVariant,
    disabled: state === "DISABLED",
    contextEvaluator: rules.length ? choose : undefined,
  };
}

// The provider takes any new object for a changed flag, so an unchanged flag keeps the one that it has.
function configuration({ flags }, rules, known) {
  const entry = ([key, flag]) => {
    const text = JSON.stringify([key, flag]);
    if (!known.has(text)) known.set(text, inMemoryFlag(flag, rules[key]));
    return [key, known.get(text)];
  };
  return Object.fromEntries(Object.entries(flags).map(entry));
}

// It runs before each scenario and at each change, which makes @configuration-change testable.
export function seed(flags, rules) {
  current?.provider.putConfiguration(configuration(flags, rules, current.known));
}

export default function (endpoint) {
  const known = new Map();
  current = { known, provider: new InMemoryProvider(configuration(endpoint.flags, endpoint.rules, known)) };
  return current.provider;
}
