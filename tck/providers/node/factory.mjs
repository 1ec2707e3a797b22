// What the adopter's module exports, and the providers that its factory makes.

import { SetupError } from "./errors.mjs";
import { usersStack } from "./platform.mjs";
import { typeName } from "./values.mjs";

const EXPORTS = ["seed", "stop", "start", "unavailable"];
const EXAMPLE = "Write: export default (endpoint) => new YourProvider(…);";

export function membersOf(module, name) {
  // CommonJS arrives whole as the default export.
  const members = { ...module, ...(module.default?.default || module.default?.seed ? module.default : {}) };
  const factory = members.default;
  if (typeof factory !== "function") {
    const found = factory === undefined ? "has no default export" : "has a default export that is not a function";
    throw new SetupError(`${name} ${found}.`, { hint: `Each scenario gets a new provider. ${EXAMPLE}` });
  }
  const exported = EXPORTS.map((name) => [name, members[name] ?? factory[name]]);
  const exports = Object.fromEntries(exported.filter(([, member]) => typeof member === "function"));
  return { factory, exports };
}

// Throws SetupError, unless the exception came from inside a provider's constructor.
export async function makeProvider(factory, endpoint) {
  let provider;
  try {
    provider = isProvider(factory.prototype) ? new factory() : await factory(endpoint);
  } catch (error) {
    if (/^\s+at new \S*Provider\b/m.test(error?.stack)) throw error;
    throw new SetupError("The provider factory failed.", { detail: usersStack(error) });
  }
  if (!isProvider(provider)) {
    throw new SetupError(`The provider factory returned ${typeName(provider)}, not a provider.`, { hint: EXAMPLE });
  }
  return provider;
}

function isProvider(candidate) {
  return typeof candidate?.resolveBooleanEvaluation === "function";
}

export function classesOf(provider) {
  const classes = [];
  for (let link = Object.getPrototypeOf(provider); link?.constructor; link = Object.getPrototypeOf(link)) {
    classes.push(link.constructor);
  }
  return classes;
}
