// Re-enactments that depend on the browser. demonstrate.mjs explains `shows`.

import { CorrectProvider } from "./correct-web.mjs";

export class FetchIsCalledAsAMethod extends CorrectProvider {
  static shows = {
    async act(provider) {
      const lenient = fetch;
      // A browser's fetch refuses any receiver but the window.
      globalThis.fetch = async function (...given) {
        if (this !== undefined && this !== globalThis) throw new TypeError("Illegal invocation");
        return lenient(...given);
      };
      await provider.initialize({});
      return provider.resolve("boolean", "on", false).value;
    },
    correct: true,
    faulty: "TypeError",
  };

  async refresh() {
    await { fetch }.fetch(this.url, { method: "POST", body: this.body });
    return super.refresh();
  }
}

export class FailedRetryIsAnUnhandledRejection extends CorrectProvider {
  static shows = {
    async act(provider) {
      let isUnhandled = false;
      const notice = () => (isUnhandled = true);
      process.on("unhandledRejection", notice);
      await provider.initialize({});
      globalThis.fetch = () => Promise.reject(new TypeError("Failed to fetch"));
      await new Promise((resolve) => setTimeout(resolve, 1000));
      await provider.onClose();
      process.off("unhandledRejection", notice);
      return isUnhandled;
    },
    correct: false,
    faulty: true,
  };

  #hasFailed = false;

  async refresh() {
    const { signal } = this.life;
    try {
      await super.refresh();
      this.#hasFailed = false;
    } catch (error) {
      if (this.#hasFailed && !signal.aborted && error instanceof TypeError) Promise.reject(error);
      this.#hasFailed = true;
      throw error;
    }
  }
}
