// Re-enactments that depend on JavaScript. demonstrate.mjs explains `shows`.

import { GeneralError, ParseError } from "@openfeature/server-sdk";
import { CorrectProvider } from "./correct.mjs";

async function booleanValue(provider, key, context = {}) {
  await provider.initialize();
  return (await provider.resolveBooleanEvaluation(key, true, context)).value;
}

export class FalsyVariantIsNotFound extends CorrectProvider {
  static shows = { act: (provider) => booleanValue(provider, "no"), correct: false, faulty: "GENERAL" };

  async resolve(...given) {
    const details = await super.resolve(...given);
    if (details.variant && !details.value) throw new GeneralError(`there is no variant ${details.variant}`);
    return details;
  }
}

export class UndefinedAttributeThrows extends CorrectProvider {
  static shows = {
    act: (provider) => booleanValue(provider, "on", { a: undefined }),
    correct: true,
    faulty: "PARSE_ERROR",
  };

  async resolve(type, key, fallback, context) {
    JSON.stringify(context, (_, member) => {
      if (member === undefined) throw new ParseError("undefined cannot be encoded");
      return typeof member === "bigint" ? null : member;
    });
    return super.resolve(type, key, fallback, context);
  }
}

export class HandleOutlivesTheShutdown extends CorrectProvider {
  static shows = {
    async act(provider) {
      const before = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
      await provider.initialize();
      await provider.onClose();
      const after = process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
      clearInterval(provider.stream);
      return after - before;
    },
    correct: 0,
    faulty: 1,
  };

  // The correct provider has no socket, so a timer is the handle.
  async initialize() {
    await super.initialize();
    this.stream ??= setInterval(() => {}, 60_000);
  }
}

export class FlushNeedsStructuredClone extends CorrectProvider {
  static shows = {
    async act(provider) {
      await booleanValue(provider, "on");
      const { structuredClone } = globalThis;
      delete globalThis.structuredClone;
      return provider.onClose().finally(() => Object.assign(globalThis, { structuredClone }));
    },
    correct: undefined,
    faulty: "ReferenceError",
  };

  #uses = 0;

  async resolve(...given) {
    this.#uses += 1;
    return super.resolve(...given);
  }

  async onClose() {
    await super.onClose();
    if (this.#uses > 0) this.sent = structuredClone({ uses: this.#uses });
  }
}
