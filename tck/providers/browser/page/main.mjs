// The driver's half in the page. The bundle calls `start` with a way to load the SDK and the adopter's module.

import { describe, refusal, SetupError } from "../../node/errors.mjs";
import { classesOf, membersOf } from "../../node/factory.mjs";
import { operations } from "../../node/operations.mjs";
import { ClientHarness } from "./harness.mjs";
import { instrument, running, tidy } from "./ownership.mjs";
import { usersStack } from "./platform.mjs";

// Uncaught errors, keyed by their promise or event.
const uncaught = new Map();
const blocked = [];
let resultOf = null;

export function start(about, loadSdk, loadModule) {
  instrument();
  watchForErrors();
  addEventListener("securitypolicyviolation", ({ blockedURI }) => blocked.push(blockedURI.split("/", 3).join("/")));
  // The content security policy does not cover these.
  navigation.addEventListener("navigate", (event) => event.destination.sameDocument || event.preventDefault());

  async function load(hello) {
    const [sdk, module] = [await imported(about.sdkName, loadSdk), await imported(about.moduleName, loadModule)];
    if (!sdk.OpenFeature?.getClient?.().providerStatus) {
      throw new SetupError(`${about.sdkName} ${about.sdkVersion} is too old.`, { hint: "Use 1.1 or later." });
    }
    return operations({ ...about, sdk, ...membersOf(module, about.moduleName) }, hello, ClientHarness, (held) => ({
      setContext: (change) => held().setContext(change),
      // These are outside the protocol. Only ../main.mjs sends them.
      classSources: () => classesOf(held().provider).map((each) => Function.prototype.toString.call(each)),
      running,
      tidy,
    }));
  }

  globalThis.tckReply = async (line) => {
    const request = JSON.parse(line);
    let reply;
    try {
      resultOf ??= await load(request);
      reply = { result: await resultOf(request, () => globalThis.tckProgress("")) };
    } catch (error) {
      reply = refusal(error, "browser");
    }
    if (["register", "release"].includes(request.op)) await nextTask();
    // An application's own handler may have claimed the error.
    const errors = [...uncaught.values()].filter(({ event }) => !event.defaultPrevented);
    const thrown = errors.map(({ error }) => ({ text: describe(error), stack: usersStack(error) }));
    uncaught.clear();
    return JSON.stringify({ reply, thrown, blocked: blocked.splice(0) });
  };
}

async function imported(name, load) {
  try {
    return await load();
  } catch (error) {
    throw new SetupError(`${name} does not import in the browser.`, { detail: usersStack(error) });
  }
}

function watchForErrors() {
  addEventListener("error", (event) => uncaught.set(event, { event, error: event.error ?? event.message }));
  addEventListener("unhandledrejection", (event) => uncaught.set(event.promise, { event, error: event.reason }));
  addEventListener("rejectionhandled", (event) => uncaught.delete(event.promise));
}

// Waits one task, since the browser reports an unhandled rejection or a blocked request in a task of its own.
function nextTask() {
  return scheduler.postTask(() => {}, { priority: "background" });
}
