// The driver for @openfeature/server-sdk. Its argument is the adopter's module.

import { createInterface } from "node:readline";
import { loadAdoption } from "./adoption.mjs";
import { ProviderFault, SetupError } from "./errors.mjs";
import { operations } from "./operations.mjs";
import { isFromReleasedProvider } from "./ownership.mjs";
import { takeStandardStreams } from "./streams.mjs";

// Taken now, in case a provider or a fake clock replaces them.
const exit = process.exit.bind(process);
const now = performance.now.bind(performance);
const PROGRESS_MS = 250;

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
