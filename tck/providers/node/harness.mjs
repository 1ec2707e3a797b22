// Holds one provider from its construction to its release, and records its events. The browser's harness extends it.

import { describe, errorCodeOf, ProviderFault, SetupError } from "./errors.mjs";
import { evaluate, hookContextFor } from "./evaluation.mjs";
import { makeProvider } from "./factory.mjs";
import { Owner } from "./ownership.mjs";
import { framesOf } from "./platform.mjs";
import { decode, encodePresent, fingerprint, toContext } from "./values.mjs";

const KINDS = {
  PROVIDER_READY: "ready",
  PROVIDER_STALE: "stale",
  PROVIDER_ERROR: "error",
  PROVIDER_CONFIGURATION_CHANGED: "change",
};

export class Harness {
  hooksMayChangeContext = true;
  provider = null;
  log = new EventLog();
  owner = new Owner();
  #proxy = null;
  #watched = [];

  constructor(sdk, baseContext, domain) {
    this.sdk = sdk;
    this.domain = domain;
    this.client = sdk.OpenFeature.getClient(this.domain);
    this.logger = new sdk.DefaultLogger();
    this.context = baseContext;
  }

  // Calls into the provider, and returns the protocol's record of the call.
  async attempt(work) {
    try {
      return { result: await this.owner.run(work) };
    } catch (error) {
      if (error instanceof SetupError || error instanceof ProviderFault) throw error;
      return { raised: describe(error), errorCode: errorCodeOf(error), frames: framesOf(error) };
    }
  }

  async build(factory, endpoint) {
    const provider = (this.provider = await makeProvider(factory, endpoint));
    this.checkParadigm();
    const members = { initialize: provider.initialize, shutdown: provider.onClose, track: provider.track };
    return Object.keys(members).filter((name) => typeof members[name] === "function");
  }

  checkParadigm() {
    const { runsOn, onContextChange } = this.provider;
    if (runsOn === "client" || (!runsOn && typeof onContextChange === "function")) {
      throw new SetupError("The provider is a client-side one, and Driver.node holds server-side providers.", {
        hint: "It is written for @openfeature/web-sdk, so use Driver.browser.",
      });
    }
  }

  async register() {
    this.log.listenTo(this.provider.events);
    this.#proxy = proxyFor(this.provider, this.overrides());
    try {
      await this.handOver(this.#proxy);
    } catch (error) {
      const details = { message: error?.message, errorCode: errorCodeOf(error) ?? "GENERAL" };
      if (this.#isBound) this.log.add("error", "sdk", details);
      throw error;
    }
    // The SDK says nothing if `initialize` returns no promise.
    if (this.status !== "not-ready") this.log.add("ready", "sdk");
  }

  // Hides onClose from the SDK, which would call it when the next provider is set. The suite calls it itself.
  overrides() {
    return { onClose: undefined };
  }

  handOver(proxy) {
    this.sdk.OpenFeature.setContext(toContext(this.context));
    return this.sdk.OpenFeature.setProviderAndWait(this.domain, proxy);
  }

  contextFor(request) {
    return toContext(request.context);
  }

  askClient(accessor, request, fallback, context, options) {
    return this.client[accessor](request.flag, fallback, request.context && context, options);
  }

  askProvider(resolver, flag, fallback, context) {
    return this.provider[resolver](flag, fallback, context, this.logger);
  }

  trackByClient(name, context, details) {
    return this.client.track?.(name, context, details);
  }

  get status() {
    return this.#isBound ? this.client.providerStatus.toLowerCase().replace("_", "-") : "not-ready";
  }

  // Returns how many events there were at its end. A timer may emit one before the next request comes.
  async initialize() {
    await this.provider.initialize?.(toContext(this.context), this.domain);
    return this.log.count;
  }

  async shutdown() {
    await this.provider.onClose?.();
  }

  async evaluate(requests, together, progress) {
    if (!this.#isBound && requests.some((request) => request.via === "client")) {
      throw new ProviderFault("The client is not bound to the provider under test");
    }
    const ask = async (request) => {
      const answer = await evaluate(this, request);
      progress();
      return answer;
    };
    if (together) return Promise.all(requests.map(ask));
    const answers = [];
    for (const request of requests) answers.push(await ask(request));
    return answers;
  }

  watch(request, on = "change") {
    this.log.onEvent = async (kind) => kind === on && this.#watched.push(await evaluate(this, request));
    return [...this.#watched];
  }

  // Runs the provider's `before` hooks, as the SDK does before any resolver. Its MultiProvider relies on that.
  async prepareDirectCall(request, context) {
    try {
      for (const hook of this.provider.hooks || []) {
        const added = await hook?.before?.(hookContextFor(this, request, context));
        if (this.hooksMayChangeContext) Object.assign(context, added);
      }
    } catch {
      // The hook scenarios report errors in hooks.
    }
  }

  // Tracks an event. Like the SDK, it fills in missing arguments, and accepts a provider that has no `track`.
  async track({ name, via, ...given }) {
    const { value, attributes } = decode(given.details ?? {});
    const watched = { context: this.contextFor(given), details: { ...attributes } };
    if (value !== undefined && value !== null) watched.details.value = value;
    const before = Object.values(watched).map(fingerprint);
    if (via === "client") await this.trackByClient(name, watched.context, watched.details);
    else await this.provider.track?.(name, watched.context, watched.details);
    return Object.keys(watched).filter((argument, n) => fingerprint(watched[argument]) !== before[n]);
  }

  release() {
    this.owner.release();
    this.log.stopListening();
  }

  get #isBound() {
    const api = this.sdk.OpenFeature;
    // Older releases have it only under the second name.
    return (api.getProvider ?? api.getProviderForClient).call(api, this.domain) === this.#proxy;
  }
}

function proxyFor(provider, overrides) {
  const get = (_, name) => {
    const member = Object.hasOwn(overrides, name) ? overrides[name] : provider[name];
    return typeof member === "function" ? member.bind(provider) : member;
  };
  return new Proxy({}, { get, has: (_, name) => name in provider });
}

// Records a provider's events as it emits them, and the SDK's event at the end of initialisation.
class EventLog {
  onEvent = () => {};
  #events = [];
  #began = performance.now();
  #removals = [];

  get count() {
    return this.#events.length;
  }

  listenTo(emitter, kinds = KINDS) {
    for (const [name, kind] of Object.entries(kinds)) {
      const handler = (details) => this.add(kind, "provider", details);
      emitter?.addHandler(name, handler);
      this.atTheEnd(() => emitter?.removeHandler?.(name, handler));
    }
  }

  atTheEnd(remove) {
    this.#removals.push(remove);
  }

  stopListening() {
    for (const remove of this.#removals.splice(0)) remove();
  }

  add(kind, source, details) {
    this.#events.push({
      kind,
      source,
      at: (performance.now() - this.#began) / 1000,
      flagsChanged: encodePresent(details?.flagsChanged),
      message: encodePresent(details?.message),
      errorCode: encodePresent(details?.errorCode),
      metadata: encodePresent(details?.metadata),
    });
    this.onEvent(kind);
  }

  since(start) {
    return this.#events.slice(start);
  }
}
