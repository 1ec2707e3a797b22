// Re-enactments that depend on the browser. demonstrate.mjs explains `shows`.

import { CorrectProvider } from "./correct-web.mjs";

export class NeedsASecureContext extends CorrectProvider {
  static shows = {
    async act(provider) {
      await provider.initialize({});
      Object.defineProperty(crypto, "subtle", { value: undefined, configurable: true });
      await provider.initialize({}).finally(() => delete crypto.subtle);
      return provider.resolve("boolean", "on", false).value;
    },
    correct: true,
    faulty: "TypeError",
  };

  // Only a page from HTTPS or from localhost has crypto.subtle.
  stored() {
    crypto.subtle.digest("SHA-256", new TextEncoder().encode(this.body));
    return super.stored();
  }
}
