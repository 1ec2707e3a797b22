// Records a provider's events where it emits them, and the SDK's word on how initialisation ended.

import { encodePresent } from "./values.mjs";

const { setTimeout, clearTimeout } = globalThis;
const KINDS = {
  PROVIDER_READY: "ready",
  PROVIDER_STALE: "stale",
  PROVIDER_ERROR: "error",
  PROVIDER_CONFIGURATION_CHANGED: "change",
};
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class EventLog {
  onChange = () => {};
  #events = [];
  #began = performance.now();
  #onArrival = () => {};
  #removals = [];

  listenTo(emitter) {
    for (const [name, kind] of Object.entries(KINDS)) {
      const handler = (details) => this.add(kind, "provider", details);
      emitter?.addHandler(name, handler);
      this.#removals.push(() => emitter?.removeHandler?.(name, handler));
    }
  }

  stopListening() {
    for (const remove of this.#removals.splice(0)) remove();
  }

  add(kind, source, details) {
    this.#events.push({
      kind,
      source,
      sequence: this.#events.length,
      at: (performance.now() - this.#began) / 1000,
      flagsChanged: encodePresent(details?.flagsChanged),
      message: encodePresent(details?.message),
      errorCode: encodePresent(details?.errorCode),
      metadata: encodePresent(details?.metadata),
    });
    this.#onArrival();
    if (kind === "change") this.onChange();
  }

  async since(start, seconds) {
    if (this.#events.length <= start && seconds > 0) {
      let timer;
      await new Promise((resolve) => {
        this.#onArrival = resolve;
        timer = setTimeout(resolve, Math.min(seconds * 1000, LONGEST_TIMER_MS));
      });
      clearTimeout(timer);
    }
    return this.#events.slice(start);
  }
}
