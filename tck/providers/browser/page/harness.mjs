// The harness for @openfeature/web-sdk, which holds one context at a time and evaluates synchronously.

import { describe, errorCodeOf, SetupError } from "../../node/errors.mjs";
import { Harness } from "../../node/harness.mjs";
import { toContext } from "../../node/values.mjs";
import { clearTimeout, setTimeout } from "./ownership.mjs";
import { framesOf } from "./platform.mjs";

const CONTEXT_EVENTS = { PROVIDER_RECONCILING: "reconciling", PROVIDER_CONTEXT_CHANGED: "context-changed" };
const SDK_EVENTS = { ...CONTEXT_EVENTS, PROVIDER_ERROR: "error" };

export class ClientHarness extends Harness {
  static greeting = { paradigm: "client" };
  static features = ["insecurePage"];
  hooksMayChangeContext = false;
  #hasOwnContext;
  #isRegistered = false;
  #changes = [];
  #passedOn = new Set();
  // How the provider's latest onContextChange ended. The SDK swallows its error.
  #latest = {};

  // A single provider gets the API's context, as in most applications. A second provider gets its domain's.
  constructor(sdk, baseContext, domain, isSecond) {
    super(sdk, baseContext, domain);
    this.#hasOwnContext = isSecond;
  }

  async build(factory, endpoint) {
    const members = await super.build(factory, endpoint);
    return typeof this.provider.onContextChange === "function" ? [...members, "contextChange"] : members;
  }

  checkParadigm() {
    if (this.provider.runsOn === "server") {
      throw new SetupError("The provider is a server-side one, and Driver.browser holds client-side providers.", {
        hint: "It is written for @openfeature/server-sdk, so use Driver.node.",
      });
    }
  }

  overrides() {
    const hasHandler = typeof this.provider.onContextChange === "function";
    return { ...super.overrides(), ...(hasHandler && { onContextChange: (...given) => this.#tell(given) }) };
  }

  async handOver(proxy) {
    const api = this.sdk.OpenFeature;
    if (!this.#hasOwnContext) await api.clearProviders();
    await this.#setInSdk();
    this.#isRegistered = true;
    this.log.listenTo(this.provider.events, CONTEXT_EVENTS);
    for (const name of Object.keys(SDK_EVENTS)) this.provider.events?.addHandler(name, () => this.#passedOn.add(name));
    try {
      await api.setProviderAndWait(this.domain, proxy);
    } finally {
      this.#listenToTheSdk();
    }
  }

  async setContext({ context, wait }) {
    if (context) {
      this.context = context;
      if (this.#isRegistered) this.#changes.push(this.#setInSdk());
    }
    let timer;
    const timeIsUp = new Promise((resolve) => (timer = setTimeout(resolve, wait * 1000, false)));
    const result = await Promise.race([Promise.all(this.#changes).then(() => true), timeIsUp]);
    clearTimeout(timer);
    return { result, ...this.#latest };
  }

  contextFor() {
    return toContext(this.context);
  }

  askClient(accessor, request, fallback, _, options) {
    return this.client[accessor](request.flag, fallback, options);
  }

  askProvider(...given) {
    const details = super.askProvider(...given);
    if (typeof details?.then !== "function") return details;
    details.then(undefined, () => {});
    throw new TypeError("it returned a promise, which the web SDK does not wait for");
  }

  trackByClient(name, _, details) {
    return this.client.track?.(name, details);
  }

  #setInSdk() {
    return this.sdk.OpenFeature.setContext(...(this.#hasOwnContext ? [this.domain] : []), toContext(this.context));
  }

  #tell(given) {
    const outcome = (this.#latest = {});
    const fail = (error) => {
      Object.assign(outcome, { raised: describe(error), errorCode: errorCodeOf(error), frames: framesOf(error) });
      throw error;
    };
    try {
      const returned = this.provider.onContextChange(...given);
      return typeof returned?.then === "function" ? returned.then(undefined, fail) : returned;
    } catch (error) {
      fail(error);
    }
  }

  // Logs the SDK's own events. It forwards the provider's to the client's handlers at once, and those are skipped.
  #listenToTheSdk() {
    this.#passedOn.clear();
    for (const [name, kind] of Object.entries(SDK_EVENTS)) {
      let isReplay = true;
      const handler = (details) => isReplay || this.#passedOn.delete(name) || this.log.add(kind, "sdk", details);
      this.client.addHandler(name, handler);
      this.log.atTheEnd(() => this.client.removeHandler(name, handler));
      isReplay = false;
    }
  }
}
