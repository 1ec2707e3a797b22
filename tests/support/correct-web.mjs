// A client-side provider that does everything right. It fetches over OFREP, polls, and keeps answers in localStorage.

import {
  ErrorCode,
  FlagNotFoundError,
  GeneralError,
  OpenFeatureEventEmitter,
  ProviderEvents,
  TypeMismatchError,
} from "@openfeature/web-sdk";

export class CorrectProvider {
  metadata = { name: "correct" };
  runsOn = "client";
  events = new OpenFeatureEventEmitter();
  hooks = [{ before() {}, finally() {} }];
  pollMs = 50;
  snapshot = null;
  isConnected = false;

  constructor({ urls }) {
    this.url = `${urls.ofrep}/ofrep/v1/evaluate/flags?revisions`;
  }

  async initialize(context) {
    this.life?.abort();
    const life = (this.life = new AbortController());
    this.body = JSON.stringify({ context });
    this.snapshot = this.stored();
    try {
      await this.refresh();
    } catch (error) {
      this.events.emit(ProviderEvents.Error, { message: error.message, errorCode: "GENERAL" });
      throw error;
    } finally {
      this.pollLater(life.signal);
    }
  }

  stored() {
    return JSON.parse(localStorage.getItem(this.body));
  }

  async onContextChange(_, context) {
    const body = (this.body = JSON.stringify({ context }));
    try {
      await this.refresh();
    } catch (error) {
      if (body === this.body) this.failToChange(error);
    }
    if (body === this.body) this.announceChange();
  }

  announceChange() {
    this.events.emit(ProviderEvents.ContextChanged);
  }

  failToChange(error) {
    [this.snapshot, this.isConnected] = [null, false];
    this.events.emit(ProviderEvents.Error, { message: error.message, errorCode: "GENERAL" });
    throw error;
  }

  async onClose() {
    this.life?.abort();
    [this.snapshot, this.isConnected] = [null, false];
  }

  pollLater(signal) {
    if (signal.aborted) return;
    const timer = setTimeout(async () => {
      await this.refresh().catch((error) => {
        if (this.isConnected && !signal.aborted) this.events.emit(ProviderEvents.Stale, { message: error.message });
        this.isConnected = false;
      });
      this.pollLater(signal);
    }, this.pollMs);
    signal.onabort = () => clearTimeout(timer);
  }

  async refresh() {
    const { body, life } = this;
    const signal = AbortSignal.any([life.signal, AbortSignal.timeout(3000)]);
    const reply = await fetch(this.url, {
      method: "POST",
      body,
      signal,
      headers: { "Content-Type": "application/json" },
    });
    const text = await reply.text();
    if (!reply.ok) throw new GeneralError(`the flag server answered ${reply.status}`);
    if (!life.signal.aborted) this.accept(body, JSON.parse(text));
  }

  accept(body, snapshot) {
    if (body !== this.body) return;
    const before = (this.snapshot ?? snapshot).revisions;
    this.snapshot = snapshot;
    localStorage.setItem(body, JSON.stringify(snapshot));
    if (!this.isConnected) this.events.emit(ProviderEvents.Ready);
    this.isConnected = true;
    const keys = Object.keys({ ...before, ...snapshot.revisions });
    const flagsChanged = keys.filter((key) => before[key] !== snapshot.revisions[key]);
    if (flagsChanged.length > 0) this.events.emit(ProviderEvents.ConfigurationChanged, { flagsChanged });
  }

  resolve(type, key, fallback) {
    if (!this.snapshot) throw new GeneralError("the provider has no answers for its context");
    const answer = this.snapshot.flags.find((flag) => flag.key === key);
    if (!answer) throw new FlagNotFoundError(`there is no flag ${key}`);
    if (answer.errorCode) {
      const errorCode = ErrorCode[answer.errorCode] ?? ErrorCode.GENERAL;
      return { value: fallback, reason: "ERROR", errorCode, errorMessage: answer.errorDetails };
    }
    const { value = fallback, variant, reason, metadata } = structuredClone(answer);
    if (typeof value !== type) throw new TypeMismatchError(`${key} is no ${type}`);
    return { value, variant, reason, flagMetadata: metadata };
  }

  resolveBooleanEvaluation = (...given) => this.resolve("boolean", ...given);
  resolveStringEvaluation = (...given) => this.resolve("string", ...given);
  resolveNumberEvaluation = (...given) => this.resolve("number", ...given);
  resolveObjectEvaluation = (...given) => this.resolve("object", ...given);

  track(name, context, details) {
    this.tracked = [name, context.targetingKey, details.value];
  }
}

export default (endpoint) => new CorrectProvider(endpoint);
