// Re-enactments that depend on JavaScript. demonstrate.mjs explains `shows`.

import { GeneralError } from "@openfeature/server-sdk";
import { CorrectProvider, store } from "./correct.mjs";

async function value(provider, key, fallback, context = {}) {
  await provider.initialize();
  return (await provider.resolve(typeof fallback, key, fallback, context)).value;
}

export class NullAttributeThrows extends CorrectProvider {
  static shows = { act: (p) => value(p, "on", false, { team: null }), correct: true, faulty: "TypeError" };

  async resolve(type, key, fallback, context) {
    const visit = (member) => {
      if (typeof member === "object" && !Array.isArray(member)) Object.values(member).forEach(visit);
    };
    Object.values(context).forEach(visit);
    return super.resolve(type, key, fallback, context);
  }
}

export class InputIsCutToItsLengthInCharacters extends CorrectProvider {
  static shows = { act: (p) => value(p, "on", false, { city: "Zürich" }), correct: true, faulty: "GENERAL" };

  async resolve(type, key, fallback, context) {
    const details = await super.resolve(type, key, fallback, context);
    const input = JSON.stringify({ key, flag: store.flags.get(key), context, fallback });
    if (Buffer.byteLength(input) > input.length) throw new GeneralError("the engine's input ends too early");
    return details;
  }
}

export class ZeroValuesAreUndefined extends CorrectProvider {
  static shows = { act: (p) => value(p, "no", true), correct: false, faulty: undefined };

  async resolve(...given) {
    const details = await super.resolve(...given);
    return details.variant ? { ...details, value: details.value || undefined } : details;
  }
}

export class DoesNotSayWhereItRuns extends CorrectProvider {
  static shows = { act: async (p) => p.runsOn, correct: "server", faulty: undefined };

  runsOn = undefined;
}

// The original's first pause is 1 s. It is shortened as the correct providers' intervals are.
const FIRST_PAUSE_MS = 50;
const RETRIES = 5;

export class LastRetryIsAnUnhandledRejection extends CorrectProvider {
  static shows = {
    async act(provider, stage) {
      let isUnhandled = false;
      const notice = () => (isUnhandled = true);
      process.on("unhandledRejection", notice);
      await provider.initialize();
      stage.stop();
      await new Promise((resolve) => setTimeout(resolve, FIRST_PAUSE_MS * 2 ** RETRIES + 200));
      process.off("unhandledRejection", notice);
      return isUnhandled;
    },
    correct: false,
    faulty: true,
  };

  #timer;

  #giveUpLater() {
    clearTimeout(this.#timer);
    const giveUp = () => Promise.reject(new Error("no attempts are left"));
    this.#timer = setTimeout(giveUp, FIRST_PAUSE_MS * (2 ** RETRIES - 1));
  }

  async initialize() {
    if (!store.isUp) this.#giveUpLater();
    return super.initialize();
  }

  onOutage() {
    super.onOutage();
    this.#giveUpLater();
  }

  onFlags(flags) {
    clearTimeout(this.#timer);
    super.onFlags(flags);
  }

  async onClose() {
    clearTimeout(this.#timer);
    return super.onClose();
  }
}
