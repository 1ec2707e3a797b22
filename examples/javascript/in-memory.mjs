import { InMemoryProvider } from "@openfeature/server-sdk";

let provider;

function configuration({ flags }, rules) {
  const inMemoryFlag = (key, { variants, defaultVariant, state }) => {
    const choose = (context) => rules[key].find((rule) => context[rule.attribute] === rule.value)?.variant;
    return {
      variants,
      defaultVariant,
      disabled: state === "DISABLED",
      contextEvaluator: rules[key].length > 0 ? (context) => choose(context) ?? defaultVariant : undefined,
    };
  };
  return Object.fromEntries(Object.entries(flags).map(([key, flag]) => [key, inMemoryFlag(key, flag)]));
}

// It runs before each scenario and at each change, which makes @configuration-change testable.
export function seed(flags, rules) {
  provider?.putConfiguration(configuration(flags, rules));
}

export default (endpoint) => (provider = new InMemoryProvider(configuration(endpoint.flags, endpoint.rules)));
