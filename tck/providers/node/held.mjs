// One provider, from its building to its release.

import { makeProvider } from "./adoption.mjs";
import { describe, errorCodeOf, ProviderFault, SetupError } from "./errors.mjs";
import { evaluate } from "./evaluation.mjs";
import { EventLog } from "./events.mjs";
import { hookContextFor } from "./hooks.mjs";
import { Owner } from "./ownership.mjs";
import { decode, fingerprint, toContext } from "./values.mjs";

const DOMAIN = "provider-tck";
const now = performance.now.bind(performance);

export class Held {
  provider = null;
  log = new EventLog();
  owner = new Owner();
  #standIn = null;
  #watched = [];
  #baseContext;

  constructor(sdk, baseContext) {
    this.sdk = sdk;
    this.client = sdk.OpenFeature.getClient(DOMAIN);
    this.logger = new sdk.DefaultLogger();
    this.#baseContext = baseContext;
  }

  // The protocol's record of a call into the provider.
  async attempt(work) {
    const began = now();
    const seconds = () => (now() - began) / 1000;
    try {
      return { result: await this.owner.run(work), seconds: seconds() };
    } catch (error) {
      if (error instanceof SetupError || error instanceof ProviderFault) throw error;
      return { raised: describe(error), errorCode: errorCodeOf(error), seconds: seconds() };
    }
  }

  async build(factory, endpoint) {
    this.provider = await makeProvider(factory, endpoint);
  }

  async register() {
    const api = this.sdk.OpenFeature;
    this.log.listenTo(this.provider.events);
    this.#standIn = standInFor(this.provider);
    api.setContext(toContext(this.#baseContext));
    try {
      await api.setProviderAndWait(DOMAIN, this.#standIn);
    } catch (error) {
      const details = { message: error?.message, errorCode: errorCodeOf(error) ?? "GENERAL" };
      if (this.#isBound) this.log.add("error", "sdk", details);
      throw error;
    }
    // The SDK says nothing if `initialize` returns no promise.
    if (this.status !== "not-ready") this.log.add("ready", "sdk");
  }

  get status() {
    return this.#isBound ? this.client.providerStatus.toLowerCase().replace("_", "-") : "not-ready";
  }

  async initialize() {
    await this.provider.initialize?.(toContext(this.#baseContext), DOMAIN);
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

  watch(request) {
    this.log.onChange = async () => this.#watched.push(await evaluate(this, request));
    return [...this.#watched];
  }

  // The SDK never calls a resolver before the provider's own `before` hooks, and its MultiProvider relies on that.
  async prepareDirectCall(request, context) {
    try {
      for (const hook of this.provider.hooks || []) {
        Object.assign(context, await hook?.before?.(hookContextFor(this, request, context)));
      }
    } catch {
      // What hooks do wrong is a question of its own.
    }
  }

  // The SDK fills in what the caller leaves out, and does without `track` where a provider has none.
  async track({ name, via, ...given }) {
    const { value, attributes } = decode(given.details ?? {});
    const watched = { context: toContext(given.context), details: { ...attributes } };
    if (value !== undefined && value !== null) watched.details.value = value;
    const before = Object.values(watched).map(fingerprint);
    await (via === "client" ? this.client : this.provider).track?.(name, watched.context, watched.details);
    return Object.keys(watched).filter((argument, n) => fingerprint(watched[argument]) !== before[n]);
  }

  release() {
    this.owner.release();
    this.log.stopListening();
  }

  get #isBound() {
    const api = this.sdk.OpenFeature;
    // Older releases have it only under the second name.
    return (api.getProvider ?? api.getProviderForClient).call(api, DOMAIN) === this.#standIn;
  }
}

// The SDK would close a provider in the background when the next one replaces it. The suite does that itself.
function standInFor(provider) {
  const get = (_, name) => {
    const member = name === "onClose" ? undefined : provider[name];
    return typeof member === "function" ? member.bind(provider) : member;
  };
  return new Proxy({}, { get, has: (_, name) => name in provider });
}
