// Waits for what a provider started to end.

import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 5; // Most timers and sockets end within a turn or two of the event loop.
const LOOKS = 4;

// Handles the "leaks" request. `look` returns the names of what is running now.
export async function leaks(look, wait) {
  const began = performance.now();
  const seconds = () => (performance.now() - began) / 1000;
  // A single check could fall between two rounds of a retry loop.
  for (let emptyLooks = 0; emptyLooks < LOOKS; await sleep(POLL_MS)) {
    const running = await look();
    emptyLooks = running.length > 0 ? 0 : emptyLooks + 1;
    if (running.length > 0 && seconds() >= wait) return { result: running.sort(), seconds: seconds() };
  }
  return { result: [], seconds: seconds() };
}
