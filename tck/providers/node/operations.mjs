// The request handlers that the Node.js and browser drivers share.

import { SetupError } from "./errors.mjs";
import { runHooks } from "./evaluation.mjs";
import { OVERLOOKED } from "./ownership.mjs";
import { usersStack } from "./platform.mjs";
import { decode, encode, encodePresent } from "./values.mjs";

// Taken now, in case a provider or a fake clock replaces it.
const now = performance.now.bind(performance);
const PROGRESS_MS = 250;
const PROTOCOL_VERSION = 1;
const FEATURES = `events status metadata version shutdown initialize echo baseContext direct minimal async together
  tamper watch hooks track leaks batch tagged altered dateRules caFile swap`.split(/\s+/);

// `additions` gives the driver's own operations. It gets a function that returns the current harness.
export function operations({ sdkName, sdk, sdkVersion, factory, exports }, hello, Harness, additions) {
  let [harness, aside] = [null, null];
  const domains = ["provider-tck", "provider-tck-second"];

  async function control(name, ...given) {
    try {
      await exports[name](...given);
    } catch (error) {
      throw new SetupError(`The backend's ${name} failed.`, { detail: usersStack(error) });
    }
  }

  const handlers = {
    hello: () => ({
      version: PROTOCOL_VERSION,
      language: "javascript",
      sdk: { name: sdkName, version: sdkVersion },
      inexpressible: {
        "@clean-exit": "the driver cannot tell what would keep a process from exiting",
        ...(sdk.OpenFeature.getClient().track ? {} : { "@tracking": `${sdkName} ${sdkVersion} cannot track` }),
      },
      exports: Object.keys(exports),
      features: [...FEATURES, ...(Harness.features ?? [])],
      examines: ["threads", "timers", "sockets", "child processes"],
      overlooks: OVERLOOKED,
      ...Harness.greeting,
    }),
    echo: ({ value }) => encode(decode(value)),

    seed: ({ flags, rules }) => control("seed", flags, rules),
    stop: () => control("stop"),
    start: () => control("start"),

    build({ endpoint, unavailable }) {
      harness?.release();
      harness = new Harness(sdk, hello.context, domains[0], aside !== null);
      return harness.attempt(() => harness.build(unavailable ? exports.unavailable : factory, endpoint));
    },
    register: () => harness.attempt(() => harness.register()),
    evaluate: ({ requests, together }, progress) =>
      harness.owner.run(() => harness.evaluate(requests, together, progress)),
    events: ({ start }) => harness.log.since(start),
    watch: ({ request, on }) => harness.watch(request, on),
    status: () => harness.status,
    initialize: () => harness.attempt(() => harness.initialize()),
    shutdown: () => harness.attempt(() => harness.shutdown()),
    metadata: () => harness.attempt(() => encodePresent(harness.provider.metadata.name)),
    hooks: ({ request }) => harness.attempt(() => runHooks(harness, request)),
    track: (tracking) => harness.attempt(() => harness.track(tracking)),
    swap() {
      [harness, aside] = [aside, harness];
      domains.reverse();
    },
    release() {
      harness.release();
      harness = null;
    },
    ...additions(() => harness),
  };

  return async (request, sendProgress) => {
    let lastLine = now();
    const progress = () => {
      if (now() - lastLine >= PROGRESS_MS) {
        sendProgress();
        lastLine = now();
      }
    };
    return (await handlers[request.op](request, progress)) ?? null;
  };
}
