// A JavaScript provider that does everything right, on a flag store in this module.

import {
  FlagNotFoundError,
  GeneralError,
  OpenFeatureEventEmitter,
  ProviderEvents,
  ProviderNotReadyError,
  TypeMismatchError,
} from "@openfeature/server-sdk";

const UNREACHABLE = "the flag store cannot be reached";
// The hook leaves other contexts alone, so that the provider also meets one that has none.
const hasAttributes = (context) => Object.keys(context).some((name) => name !== "targetingKey");
export const store = { flags: null, isUp: true, subscribers: new Set() };

export function seed({ flags }, rules) {
  store.flags = new Map(Object.entries(flags).map(([key, flag]) => [key, { ...flag, rules: rules[key] }]));
  if (store.isUp) start();
}

export function stop() {
  store.isUp = false;
  for (const subscriber of store.subscribers) subscriber.onOutage();
}

export function start() {
  store.isUp = true;
  for (const subscriber of store.subscribers) subscriber.onFlags(store.flags);
}

export class CorrectProvider {
  metadata = { name: "correct" };
  runsOn = "server";
  events = new OpenFeatureEventEmitter();
  hooks = [
    { before: ({ context }) => (hasAttributes(context) ? { ...context, hooked: true } : context), finally() {} },
  ];
  // Private, since a stand-in that passed itself as `this` would trip over them.
  #flags = null;
  #isConnected = false;
  #heartbeat;

  async initialize() {
    store.subscribers.add(this);
    clearInterval(this.#heartbeat);
    this.#heartbeat = setInterval(() => {}, 60_000);
    if (store.isUp) return this.onFlags(store.flags);
    this.events.emit(ProviderEvents.Error, { message: UNREACHABLE, errorCode: "GENERAL" });
    throw new GeneralError(UNREACHABLE);
  }

  async onClose() {
    store.subscribers.delete(this);
    clearInterval(this.#heartbeat);
    [this.#flags, this.#isConnected] = [null, false];
  }

  onFlags(flags) {
    const before = this.#flags ?? flags;
    this.#flags = flags;
    if (!this.#isConnected) this.events.emit(ProviderEvents.Ready);
    this.#isConnected = true;
    const differs = (key) => JSON.stringify(before.get(key)) !== JSON.stringify(flags.get(key));
    const flagsChanged = [...new Set([...before.keys(), ...flags.keys()])].filter(differs);
    if (flagsChanged.length > 0) this.events.emit(ProviderEvents.ConfigurationChanged, { flagsChanged });
  }

  onOutage() {
    if (this.#isConnected) this.events.emit(ProviderEvents.Stale, { message: UNREACHABLE });
    this.#isConnected = false;
  }

  async resolve(type, key, fallback, context) {
    if (!this.#flags) throw new ProviderNotReadyError("the provider is not initialised");
    const flag = this.#flags.get(key);
    if (!flag) throw new FlagNotFoundError(`there is no flag ${key}`);
    if (flag.state === "DISABLED") return { value: fallback, reason: "DISABLED" };
    const rule = flag.rules.find(({ attribute, value }) => context[attribute] === value);
    const variant = rule?.variant ?? flag.defaultVariant;
    if (typeof flag.variants[variant] !== type) throw new TypeMismatchError(`${key} is no ${type}`);
    const reason = rule ? "TARGETING_MATCH" : flag.rules.length > 0 ? "DEFAULT" : "STATIC";
    return { value: structuredClone(flag.variants[variant]), variant, reason, flagMetadata: { ...flag.metadata } };
  }

  resolveBooleanEvaluation(...given) {
    return this.resolve("boolean", ...given);
  }

  resolveStringEvaluation(...given) {
    return this.resolve("string", ...given);
  }

  resolveNumberEvaluation(...given) {
    return this.resolve("number", ...given);
  }

  resolveObjectEvaluation(...given) {
    return this.resolve("object", ...given);
  }

  // Like the SDK's types, it counts on being given both.
  track(name, context, details) {
    this.tracked = [name, context.targetingKey, details.value];
  }
}

export default () => new CorrectProvider();
