// Runs headless Chromium with one page, which has an origin of its own and can reach only the endpoint.

import { once } from "node:events";
import { openSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { SetupError } from "../node/errors.mjs";
import { exit } from "../node/pipes.mjs";
import { framesOf } from "../node/platform.mjs";
import { SCRIPT } from "./bundle.mjs";

const LOOPBACK = "127.0.0.1";
// The browser resolves it to loopback, but trusts a page over HTTP only under the names of loopback itself.
const INSECURE_HOST = "provider-tck.test";
// This list replaces Playwright's. The address bar's pages cost half of the browser's start, and the rest use the network.
const UNWANTED = [
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "AimEnabled",
  "HttpsUpgrades",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PreconnectToSearch",
];
const QUIET = [
  `--disable-features=${UNWANTED.join(",")}`,
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-gpu",
  "--disable-quic",
  "--disable-sync",
  "--no-first-run",
  "--no-proxy-server",
];
const STORAGE = "indexeddb,cache_storage,file_systems,service_workers";
const SCRIPT_HEADERS = { "Content-Type": "text/javascript; charset=utf-8", "Cache-Control": "max-age=86400" };
const HTML = `<!doctype html><link rel="icon" href="data:,"><script type="module" src="${SCRIPT}"></script>`;

export class Tab {
  onProgress = () => {};
  // Called when the page may have a new uncaught error. The next reply has the details.
  onError = () => {};
  // The page's uncaught errors, the origins that it was blocked from, and those that CORS refused.
  thrown = [];
  blocked = new Set();
  refusedByCors = new Set();
  hasReachedEndpoint = false;
  // The page's open requests.
  requests = new Map();
  #chromium;
  #executable;
  #bundle;
  #port;
  isInsecure = false;
  #hosts = [LOOPBACK];
  #origins = [];
  #browser;
  #page;
  #session;

  static async open(chromium, executable, bundle) {
    const tab = new Tab();
    [tab.#chromium, tab.#executable, tab.#bundle] = [chromium, executable, bundle];
    await Promise.all([tab.#launch(), tab.#serve()]);
    await tab.reload();
    return tab;
  }

  get bundle() {
    return this.#bundle;
  }

  get #url() {
    return `http://${this.isInsecure ? INSECURE_HOST : LOOPBACK}:${this.#port}`;
  }

  // Whether the loaded page may reach this endpoint. A dead endpoint has other ports.
  admits(endpoint) {
    return originsOf(endpoint).every((origin) => this.#origins.includes(origin));
  }

  // Lets the page reach this endpoint, from the next reload on.
  async admit(endpoint) {
    this.#origins = [...new Set([...this.#origins, ...originsOf(endpoint)])];
    if (!this.#hosts.includes(endpoint.host)) {
      this.#hosts.push(endpoint.host);
      await this.#browser.close();
      await this.#launch();
    }
    // Chromium cannot be given a certificate to trust, and the page reaches nothing but the endpoint.
    if (endpoint.caFile) await this.#session.send("Security.setIgnoreCertificateErrors", { ignore: true });
  }

  // The adopter's module is loaded only at the first request.
  async reload() {
    await this.#page.goto(this.#url);
    this.requests.clear();
    if (this.isInsecure && (await this.#page.evaluate("isSecureContext"))) {
      throw new SetupError(`The browser takes ${this.#url} for a secure context.`, { hint: "A policy may say so." });
    }
  }

  async clearStorage() {
    await Promise.all([
      this.#session.send("Runtime.evaluate", { expression: "localStorage.clear(); sessionStorage.clear()" }),
      this.#session.send("Storage.clearDataForOrigin", { origin: this.#url, storageTypes: STORAGE }),
      this.#session.send("Network.clearBrowserCookies"),
    ]);
  }

  async ask(request) {
    const expression = `tckReply(${JSON.stringify(JSON.stringify(request))})`;
    const { result, exceptionDetails } = await this.#session.send("Runtime.evaluate", {
      expression,
      awaitPromise: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    const unbundled = (stack) => this.#bundle.unbundled(stack);
    const { reply, thrown, blocked } = JSON.parse(result.value, (name, value) => {
      if (name !== "frames" || !value?.$stacks) return value;
      const [stack, causeStack] = value.$stacks.map(unbundled);
      return framesOf({ stack, cause: { stack: causeStack } });
    });
    this.thrown.push(...thrown.map(({ text, stack }) => ({ text, stack: unbundled(stack) })));
    for (const origin of blocked) this.blocked.add(origin);
    return reply;
  }

  async #launch() {
    // Every other host name fails to resolve.
    const excluded = this.#hosts.map((host) => `EXCLUDE ${host}`);
    const rules = [`MAP ${INSECURE_HOST} ${LOOPBACK}`, "MAP * ~NOTFOUND", ...excluded];
    const options = {
      executablePath: this.#executable,
      env: { ...process.env, TMPDIR: shortTemporaryFolder() },
      args: [...QUIET, `--host-resolver-rules=${rules.join(", ")}`],
      // Chromium has no sandbox for root, and will not start with one.
      chromiumSandbox: process.getuid?.() !== 0,
      ignoreDefaultArgs: ["--disable-popup-blocking"],
      locale: new Intl.NumberFormat().resolvedOptions().locale,
      viewport: null,
      timeout: 0,
    };
    this.#browser = await this.#chromium.launchPersistentContext("", options).catch((error) => {
      const hint = "Name a Chromium or Chrome that starts here with Driver.browser(…, browser=) or TCK_BROWSER.";
      throw new SetupError(`The browser ${this.#executable} did not start.`, { hint, detail: whyNoStart(error) });
    });
    const page = (this.#page = this.#browser.pages()[0]);
    page.on("console", (message) => console.error(message.text()));
    page.on("crash", () => (console.error("The page crashed."), exit(1)));
    const session = (this.#session = await this.#browser.newCDPSession(page));
    session.on("Runtime.bindingCalled", () => this.onProgress());
    session.on("Runtime.exceptionThrown", () => this.onError());
    session.on("Network.requestWillBeSent", ({ requestId, request }) => this.requests.set(requestId, request.url));
    session.on("Network.responseReceived", ({ response }) => this.#noteReply(response.url));
    session.on("Network.loadingFinished", ({ requestId }) => this.requests.delete(requestId));
    session.on("Network.loadingFailed", (failure) => this.#noteFailure(failure));
    await Promise.all([
      session.send("Runtime.enable"),
      session.send("Runtime.addBinding", { name: "tckProgress" }),
      session.send("Network.enable", { maxTotalBufferSize: 0 }),
    ]);
  }

  #noteReply(url) {
    this.hasReachedEndpoint ||= this.#origins.includes(new URL(url).origin);
  }

  #noteFailure({ requestId, corsErrorStatus }) {
    const url = this.requests.get(requestId);
    this.requests.delete(requestId);
    if (url && corsErrorStatus) this.refusedByCors.add(`${new URL(url).origin} (${corsErrorStatus.corsError})`);
  }

  async #serve() {
    const server = createServer(({ url }, response) => {
      const isScript = url === SCRIPT;
      const sockets = this.#origins.map((origin) => origin.replace("http", "ws"));
      const sources = ["'self' 'unsafe-inline' 'unsafe-eval' blob: data:", ...this.#origins, ...sockets].join(" ");
      const policy = `default-src ${sources}; form-action 'none'`;
      const headers = isScript ? SCRIPT_HEADERS : { "Content-Type": "text/html", "Content-Security-Policy": policy };
      response.writeHead(isScript || url === "/" ? 200 : 404, headers).end(isScript ? this.#bundle.script : HTML);
    });
    await once(server.listen(0, LOOPBACK), "listening");
    this.#port = server.address().port;
  }
}

// Returns what the browser printed. Playwright's message has it twice, among pages of its own log.
function whyNoStart({ message }) {
  const printed = Array.from(message.matchAll(/\[pid=\d+\]\[err\] ([^\n\x1b]*)/g), ([, line]) => line);
  return [...new Set(printed)].join("\n") || message.split("\n")[0];
}

function originsOf({ urls }) {
  return Object.values(urls).map((url) => new URL(url).origin);
}

// On Linux, Chromium does not start unless the path of its socket fits in 107 bytes, of which it adds 45.
function shortTemporaryFolder() {
  const isTooLong = process.platform === "linux" && Buffer.byteLength(tmpdir()) > 62;
  return isTooLong ? `/proc/${process.pid}/fd/${openSync(tmpdir(), "r")}` : tmpdir();
}
