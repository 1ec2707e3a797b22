// Tracks which provider started each timer, socket and child process.

import { AsyncLocalStorage, createHook } from "node:async_hooks";

const NAMES = {
  Timeout: "timer",
  Immediate: "timer",
  TCPWRAP: "TCP connection",
  TCPSERVERWRAP: "TCP server",
  PIPEWRAP: "pipe",
  PIPESERVERWRAP: "pipe server",
  UDPWRAP: "UDP socket",
  PROCESSWRAP: "child process",
  FSEVENTWRAP: "file watcher",
  STATWATCHER: "file watcher",
  WORKER: "worker thread",
};

export const OVERLOOKED = ["whatever is unref'd", "threads and sockets of native addons"];

const owners = new AsyncLocalStorage();

createHook({
  init(_id, type, _trigger, resource) {
    if (type !== "PROMISE" && type in NAMES) owners.getStore()?.adopt(type, resource);
  },
}).enable();

let built = 0;

export function numberOfOwner() {
  return owners.getStore()?.number;
}

export class Owner {
  number = ++built;
  isReleased = false;
  #started = [];
  #pruneAt = 1000;

  // Runs the work. Whatever it starts, directly or not, belongs to this owner.
  run(work) {
    return owners.run(this, work);
  }

  adopt(type, resource) {
    if (this.isReleased) return;
    if (this.#started.length >= this.#pruneAt) {
      this.#started = this.#started.filter((entry) => !entry.resource._destroyed);
      this.#pruneAt = 2 * this.#started.length + 1000;
    }
    this.#started.push({ type, resource });
  }

  release() {
    this.isReleased = true;
    this.#started = [];
  }

  // Names what would keep the process alive. Shared pools and timers of Node and its libraries are unref'd.
  running() {
    const running = this.#started.filter(({ resource }) => !resource._destroyed && resource.hasRef?.());
    return running.map(({ type, resource }) => (resource._repeat ? "interval" : NAMES[type]));
  }
}
