// Reads the exports of the adopter's module, and calls its factory.

import { SetupError } from "./errors.mjs";
import { usersStack } from "./platform.mjs";
import { typeName } from "./values.mjs";

const EXPORTS = ["seed", "stop", "start", "unavailable"];
const OUR_PORTS = ["ofrep", "flagd-rpc", "flagd-sync", "http"];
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
  const asked = watchPorts(endpoint);
  let provider;
  try {
    provider = isProvider(factory.prototype) ? new factory() : await factory(endpoint);
  } catch (error) {
    if (/^\s+at new \S*Provider\b/m.test(error?.stack)) throw error;
    throw new SetupError("The provider factory failed.", { detail: usersStack(error) });
  } finally {
    refuseMissingPorts(asked, Object.keys(endpoint.ports));
  }
  if (!isProvider(provider)) {
    throw new SetupError(`The provider factory returned ${typeName(provider)}, not a provider.`, { hint: EXAMPLE });
  }
  return provider;
}

// Returns a set that collects the names read from endpoint.ports or endpoint.urls.
function watchPorts({ ports, urls }) {
  const asked = new Set();
  for (const table of [ports, urls]) {
    for (const name of new Set([...Object.keys(table), ...OUR_PORTS])) {
      const value = table[name];
      const set = (other) => Object.defineProperty(table, name, { value: other, writable: true, enumerable: true });
      Object.defineProperty(table, name, { get: () => (asked.add(name), value), set, configurable: true });
    }
  }
  return asked;
}

// A provider that was given `undefined` for its address would be blamed for every scenario.
function refuseMissingPorts(asked, present) {
  if (asked.size === 0 || present.some((name) => asked.has(name))) return;
  const hint = present.length > 0 ? `It has ${present.join(", ")}.` : "It has none: it is not a networked backend.";
  const extra = [...asked].some((name) => name.startsWith("flagd"))
    ? " Embedded() needs provider-tck's flagd extra."
    : "";
  throw new SetupError(`The backend has no port ${[...asked].join(" or ")}.`, { hint: hint + extra });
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
