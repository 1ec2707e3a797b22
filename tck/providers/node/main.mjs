// The driver for @openfeature/server-sdk. Its argument is the adopter's module.

import { closeSync, fstatSync, openSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { devNull } from "node:os";
import { createInterface } from "node:readline";
import { loadAdoption, packageOf, SDK } from "./adoption.mjs";
import { ProviderFault, SetupError, usersStack } from "./errors.mjs";
import { runHooks } from "./evaluation.mjs";
import { Harness } from "./harness.mjs";
import { isFromReleasedProvider } from "./ownership.mjs";
import { decode, encode, encodePresent, replyLine } from "./values.mjs";

// Taken now, in case a provider or a fake clock replaces them.
const exit = process.exit.bind(process);
const now = performance.now.bind(performance);
const PROGRESS_MS = 250;
const PROTOCOL_VERSION = 1;

const { input, send } = takeStandardStreams();
const modulePath = process.argv.pop();
let handlers = null;

async function resultOf(request) {
  if (handlers === null) {
    handlers = operations(await loadAdoption(modulePath), request);
  }
  if (!Object.hasOwn(handlers, request.op)) {
    throw new SetupError(`The driver has no request ${JSON.stringify(request.op)}.`);
  }
  let lastLine = now();
  const progress = () => {
    if (now() - lastLine >= PROGRESS_MS) {
      send({ id: request.id, progress: true });
      lastLine = now();
    }
  };
  return (await handlers[request.op](request, progress)) ?? null;
}

async function replyTo(request) {
  try {
    return { result: await resultOf(request) };
  } catch (error) {
    if (error instanceof ProviderFault) return { fault: error.message };
    if (error instanceof SetupError) return { error: { message: error.message, hint: error.hint, detail: error.detail } };
    const message = "provider-tck itself failed, in its Node.js driver. This is no fault of the provider's.";
    return { error: { message, hint: "Please report it, with this stack.", detail: String(error?.stack ?? error) } };
  }
}

// It would end an application, so it ends the driver and fails the scenario. But not a later provider's scenario.
process.on("uncaughtException", (error) => {
  const isOthersToHandle = process.listenerCount("uncaughtException") > 1;
  console.error("Uncaught", error);
  if (!isOthersToHandle && !isFromReleasedProvider()) exit(1);
});

createInterface({ input, crlfDelay: Infinity })
  .on("line", async (line) => {
    const request = JSON.parse(line);
    send({ id: request.id, ...(await replyTo(request)) });
  })
  .on("close", () => exit(0));

// What the driver does for each request of the protocol.
function operations({ path, sdk, sdkVersion, factory, exports }, hello) {
  let [harness, aside] = [null, null];
  const domains = ["provider-tck", "provider-tck-second"];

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
      requests: ["swap"],
    }),
    echo: ({ value }) => encode(decode(value)),

    seed: ({ flags, rules }) => control("seed", flags, rules),
    stop: () => control("stop"),
    start: () => control("start"),

    build({ endpoint, unavailable }) {
      harness?.release();
      harness = new Harness(sdk, hello.context, domains[0]);
      return harness.attempt(() => harness.build(unavailable ? exports.unavailable : factory, endpoint));
    },
    register: () => harness.attempt(() => harness.register()),
    evaluate: ({ requests, together }, progress) => harness.owner.run(() => harness.evaluate(requests, together, progress)),
    events: ({ start, wait }) => harness.log.since(start, wait),
    watch: ({ request }) => harness.watch(request),
    status: () => harness.status,
    initialize: () => harness.attempt(() => harness.initialize()),
    shutdown: () => harness.attempt(() => harness.shutdown()),
    metadata: () => harness.attempt(() => encodePresent(harness.provider.metadata.name)),
    async version({ withPurl }) {
      const found = await packageOf(harness.provider, path);
      return withPurl ? found : (found?.version ?? null);
    },
    hooks: ({ request }) => harness.attempt(() => runHooks(harness, request)),
    track: (tracking) => harness.attempt(() => harness.track(tracking)),
    async leaks({ wait }) {
      const began = performance.now();
      return { result: await harness.owner.stillRunning(wait), seconds: (performance.now() - began) / 1000 };
    },
    swap() {
      [harness, aside] = [aside, harness];
      domains.reverse();
    },
    release: () => harness.release(),
  };
}

// Keeps the protocol's pipes where a provider's own reading and writing cannot reach them.
function takeStandardStreams() {
  const requests = moved(0, "r", devNull);
  const replies = moved(1, "a", "/dev/fd/2");
  if (replies === 1) {
    // What is written to the descriptor itself still gets through, and is reported as a broken protocol.
    process.stdout.write = process.stderr.write.bind(process.stderr);
  }
  // Node opens these on first use, and they would count as the work of a provider that logs.
  void [process.stdout, process.stderr];
  return {
    input: requests === 0 ? process.stdin : new Socket({ fd: requests, readable: true, writable: false }),
    send: (message) => writeWhole(replies, replyLine(message)),
  };
}

// Node has no dup2, but a file that is opened gets the lowest free number. Returns where the pipe now is.
function moved(descriptor, mode, replacement) {
  let copy;
  try {
    if (!fstatSync(descriptor).isFIFO()) return descriptor;
    closeSync(openSync(replacement, mode));
    copy = openSync(`/dev/fd/${descriptor}`, mode);
  } catch {
    return descriptor;
  }
  closeSync(descriptor);
  openSync(replacement, mode);
  return copy;
}

function writeWhole(descriptor, bytes) {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}
