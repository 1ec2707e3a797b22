// The driver for @openfeature/server-sdk. Its argument is the adopter's module.

import { loadAdoption, packageOf, SDK } from "./adoption.mjs";
import { refusal } from "./errors.mjs";
import { Harness } from "./harness.mjs";
import { operations } from "./operations.mjs";
import { numberOfOwner } from "./ownership.mjs";
import { exitAfterCrash, serve } from "./pipes.mjs";

const modulePath = process.argv.pop();
let resultOf = null;

serve(async (request, progress) => {
  try {
    resultOf ??= operations({ sdkName: SDK, ...(await loadAdoption(modulePath)) }, request, Harness, (held) => ({
      leaks: () => ({ result: held().owner.running().sort() }),
      version: () => packageOf(held().provider, modulePath),
    }));
    return { result: await resultOf(request, progress) };
  } catch (error) {
    return refusal(error, "Node.js");
  }
});

// An uncaught exception would end an application, so it ends the driver.
process.on("uncaughtException", (error) => {
  const isOthersToHandle = process.listenerCount("uncaughtException") > 1;
  console.error("Uncaught", error);
  if (!isOthersToHandle) exitAfterCrash(numberOfOwner());
});
