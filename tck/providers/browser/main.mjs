// The driver for @openfeature/web-sdk. Its arguments are the browser and the adopter's module.
// This half runs in Node.js: it resets the page for each scenario, and forwards requests to the half in page/.

import { setTimeout as sleep } from "node:timers/promises";
import { packageAmong } from "../node/adoption.mjs";
import { refusal, SetupError } from "../node/errors.mjs";
import { exitAfterCrash, serve } from "../node/pipes.mjs";
import { framesOf, usersStack } from "../node/platform.mjs";
import { bundle, tool } from "./bundle.mjs";
import { Tab } from "./tab.mjs";

// A fault in the reply to one of these would be ignored, or blamed on the backend.
const CANNOT_FAIL = ["hello", "echo", "build", "seed", "stop", "start", "metadata", "version", "swap"];

const [executable, modulePath] = process.argv.slice(-2);
// The requests to repeat after the page is reloaded.
const told = new Map();
let tab;
let built = 0;
// True from the release of the last provider until the next build.
let isIdle = false;
let [holdsProvider, holdsAnother, isFailed, hasStarted, hasHung] = Array(5).fill(false);

serve(async (request, progress) => {
  try {
    tab ??= await openTab();
    tab.onProgress = progress;
    const reply = await (Object.hasOwn(handlers, request.op) ? handlers[request.op](request) : tab.ask(request));
    if (reply.error?.detail) reply.error.detail = usersStack({ stack: tab.bundle.unbundled(reply.error.detail) });
    refuseWithoutCors();
    return (!reply.error && !CANNOT_FAIL.includes(request.op) && uncaughtError()) || reply;
  } catch (error) {
    return refusal(error, "browser");
  }
});

async function openTab() {
  const bundling = bundle(modulePath);
  bundling.catch(() => {}); // esbuild works while the browser's library loads.
  const { chromium } = tool("playwright-core", modulePath);
  const opened = await Tab.open(chromium, executable, await bundling);
  opened.onError = () => isIdle && exitIfLastProviderCrashed().catch(() => {});
  return opened;
}

const remembered = (request) => (told.set(request.op, request), tab.ask(request));
const resultOf = async (op) => (await tab.ask({ op })).result;

const handlers = {
  hello: remembered,
  seed: remembered,
  stop: remembered,
  start: (request) => (told.delete("stop"), tab.ask(request)),

  async build(request) {
    if (!holdsAnother) {
      isIdle = false;
      if (built > 0) await exitIfLastProviderCrashed();
      await renewPage(request);
    }
    built += 1;
    holdsProvider = true;
    return tab.ask(request);
  },

  async register(request) {
    const reply = await withinLimit(request, "ready");
    refuseWithoutCors();
    if (!hasStarted && !tab.hasReachedEndpoint) refuseOtherBackends();
    hasStarted ||= Boolean(reply.result && !reply.result.raised);
    return reply;
  },

  initialize: (request) => withinLimit(request, "ready"),
  shutdown: (request) => withinLimit(request, "call"),

  async version() {
    const files = (await resultOf("classSources")).map((source) => tab.bundle.fileWith(source));
    return { result: packageAmong(files, modulePath) ?? null };
  },

  async leaks() {
    const running = [...(await resultOf("running")), ...Array.from(tab.requests.keys(), () => "request")];
    return { result: { result: running.sort() } };
  },

  swap(request) {
    [holdsProvider, holdsAnother] = [holdsAnother, holdsProvider];
    return tab.ask(request);
  },

  async release(request) {
    holdsProvider = false;
    const reply = await tab.ask(request);
    isIdle = !holdsAnother;
    return reply;
  },
};

// Times the call here. At its own timeout tck would kill the browser, which takes seconds to restart.
async function withinLimit(request, limit) {
  const timer = new AbortController();
  const timeIsUp = sleep(told.get("hello").timeouts[limit] * 1000, null, timer);
  const reply = await Promise.race([tab.ask(request), timeIsUp]).finally(() => timer.abort());
  if (reply) return reply;
  hasHung = true;
  await resultOf("running"); // This checks that the page responds, and collects the blocked requests.
  return { hang: true };
}

// Resets the page. A reload takes longer than most scenarios, so it is skipped if the page can be tidied.
async function renewPage({ endpoint, keepStorage = false, insecurePage = false }) {
  const isAnotherPage = keepStorage || insecurePage !== tab.isInsecure || !tab.admits(endpoint);
  if (isAnotherPage || hasHung || tab.requests.size > 0 || !(await resultOf("tidy"))) {
    tab.isInsecure = insecurePage;
    await tab.admit(endpoint);
    await tab.reload();
    if (!keepStorage) await tab.clearStorage();
    for (const request of told.values()) {
      const { error } = await tab.ask(request);
      if (error) throw new SetupError(error.message, error);
    }
  }
  [tab.thrown, isFailed, hasHung] = [[], false, false];
}

// Returns the fault for an uncaught error, once for each scenario, since a poller may throw repeatedly.
function uncaughtError() {
  if (isFailed || tab.thrown.length === 0) return undefined;
  isFailed = true;
  const [{ text, stack }] = tab.thrown;
  const frames = (framesOf({ stack }) ?? []).map((frame) => `\n  ${frame}`);
  return { fault: `An error is not caught in the page: ${text}${frames.join("")}` };
}

// Reports an error that came after the provider's release, so that it is neither lost nor blamed on the next provider.
async function exitIfLastProviderCrashed() {
  await resultOf("running"); // Any reply brings the page's uncaught errors.
  const late = uncaughtError();
  if (!late) return;
  console.error(late.fault);
  exitAfterCrash(built);
}

function refuseWithoutCors() {
  if (tab.refusedByCors.size === 0) return;
  throw new SetupError(`The browser refused the replies of ${[...tab.refusedByCors].join(", ")}.`, {
    hint: "The page has an origin of its own, so the backend must allow it by CORS.",
  });
}

function refuseOtherBackends() {
  if (tab.blocked.size === 0) return;
  throw new SetupError(`The provider asked ${[...tab.blocked].join(", ")}, and not the backend.`, {
    hint: "The page reaches only the endpoint. Give the provider endpoint.urls, and switch its other addresses off.",
  });
}
