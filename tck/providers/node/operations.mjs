// What the driver does for each request of the protocol.

import { SDK } from "./adoption.mjs";
import { SetupError, usersStack } from "./errors.mjs";
import { Held } from "./held.mjs";
import { auditHooks } from "./hooks.mjs";
import { versionOf } from "./packages.mjs";
import { decode, encode, encodePresent } from "./values.mjs";

const PROTOCOL_VERSION = 1;

export function operations({ path, sdk, sdkVersion, factory, exports }, hello) {
  let held = null;

  async function control(name, ...given) {
    try {
      await exports[name](...given);
    } catch (error) {
      throw new SetupError(`The backend's ${name} failed.`, { detail: usersStack(error) });
    }
  }

  return {
    hello: () => ({
      version: PROTOCOL_VERSION,
      language: "javascript",
      sdk: { name: SDK, version: sdkVersion },
      inexpressible: sdk.OpenFeature.getClient().track ? {} : { "@tracking": `${SDK} ${sdkVersion} cannot track` },
      exports: Object.keys(exports),
    }),
    echo: ({ value }) => encode(decode(value)),

    seed: ({ flags, rules }) => control("seed", flags, rules),
    stop: () => control("stop"),
    start: () => control("start"),

    build({ endpoint, unavailable }) {
      held?.release();
      held = new Held(sdk, hello.context);
      return held.attempt(() => held.build(unavailable ? exports.unavailable : factory, endpoint));
    },
    register: () => held.attempt(() => held.register()),
    evaluate: ({ requests, together }, progress) => held.owner.run(() => held.evaluate(requests, together, progress)),
    events: ({ start, wait }) => held.log.since(start, wait),
    watch: ({ request }) => held.watch(request),
    status: () => held.status,
    initialize: () => held.attempt(() => held.initialize()),
    shutdown: () => held.attempt(() => held.shutdown()),
    metadata: () => held.attempt(() => encodePresent(held.provider.metadata.name)),
    version: () => versionOf(held.provider, path),
    hooks: ({ request }) => held.attempt(() => auditHooks(held, request)),
    track: (tracking) => held.attempt(() => held.track(tracking)),
    async leaks({ wait }) {
      const began = performance.now();
      return { result: await held.owner.stillRunning(wait), seconds: (performance.now() - began) / 1000 };
    },
    release: () => held.release(),
  };
}
