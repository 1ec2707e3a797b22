import { InMemoryProvider } from "@openfeature/web-sdk";

let current;

function configuration({ flags }, rules) {
  const entry = ([key, { variants, defaultVariant, state }]) => {
    const choose = (context) =>
      rules[key].find((rule) => context[rule.attribute] === rule.value)?.variant ?? defaultVariant;
    const contextEvaluator = rules[key].length > 0 ? choose : undefined;
    return [key, { variants, defaultVariant, disabled: state === "DISABLED", contextEvaluator }];
  };
  return Object.fromEntries(Object.entries(flags).map(entry));
}

// It runs before each scenario and at each change, which makes @configuration-change testable.
export function seed(flags, rules) {
  return current?.putConfiguration(configuration(flags, rules));
}

export default (endpoint) => (current = new InMemoryProvider(configuration(endpoint.flags, endpoint.rules)));
