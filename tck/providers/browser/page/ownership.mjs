// Replaces ../../node/ownership.mjs in the page, where everything that starts after a build is the provider's.

export const { setTimeout, clearTimeout } = globalThis;
export const OVERLOOKED = ["shared and service workers", "animation frames and event listeners"];
// For each timer's id or connection: its name, and a function that says whether it still runs.
const started = new Map();
const unreleased = new Set();
let isWatching = false;
let hasOpenedStorage = false;

function adopt(key, name, isRunning = () => true) {
  if (isWatching) started.set(key, { name, isRunning });
  return key;
}

export function running() {
  return [...started.values()].filter(({ isRunning }) => isRunning()).map(({ name }) => name);
}

function around(holder, name, trap) {
  holder[name] = new Proxy(holder[name], trap);
}

// Wraps timers, connections and storage. Call it after the driver's modules have loaded, and before the adopter's.
export function instrument() {
  around(globalThis, "setTimeout", {
    apply(set, _, [work, ...rest]) {
      if (typeof work !== "function") return set(work, ...rest);
      const id = set((...given) => (started.delete(id), work(...given)), ...rest);
      return adopt(id, "timer");
    },
  });
  around(globalThis, "setInterval", { apply: (set, _, given) => adopt(set(...given), "interval") });
  for (const name of ["clearTimeout", "clearInterval"]) {
    around(globalThis, name, { apply: (clear, _, [id]) => (started.delete(id), clear(id)) });
  }
  for (const name of ["EventSource", "WebSocket"]) {
    around(globalThis, name, {
      construct(kind, given, subclass) {
        const connection = Reflect.construct(kind, given, subclass);
        // What the backend sends between providers is meant for the next scenario, and must not crash the last one's.
        connection.addEventListener("message", (event) => unreleased.size === 0 && event.stopImmediatePropagation());
        // From 2 on, either is closed or closing.
        return adopt(connection, name, () => connection.readyState < 2);
      },
    });
  }
  around(globalThis, "Worker", { construct: (...given) => adopt(Reflect.construct(...given), "worker") });
  around(Worker.prototype, "terminate", { apply: (end, worker) => (started.delete(worker), end.call(worker)) });
  const openers = [
    [indexedDB, "open"],
    [globalThis.caches, "open"],
    [navigator.storage, "getDirectory"],
    [navigator.serviceWorker, "register"],
  ];
  // A page that is no secure context has only the first.
  for (const [holder, name] of openers.filter(([holder]) => holder)) {
    around(holder, name, { apply: (...given) => ((hasOpenedStorage = true), Reflect.apply(...given)) });
  }
}

// Clears local and session storage. Returns whether the page is now clean, and so needs no reload.
export function tidy() {
  localStorage.clear();
  sessionStorage.clear();
  return running().length === 0 && !hasOpenedStorage && !document.cookie;
}

export class Owner {
  constructor() {
    unreleased.add(this);
  }

  run(work) {
    isWatching = true;
    return work();
  }

  release() {
    unreleased.delete(this);
  }
}
