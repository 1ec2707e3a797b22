// Reads requests from stdin, and writes replies to stdout.

import { closeSync, fstatSync, openSync, writeSync } from "node:fs";
import { Socket } from "node:net";
import { devNull } from "node:os";
import { createInterface } from "node:readline";
import { replyLine } from "./values.mjs";

// Taken now, in case a provider replaces it.
export const exit = process.exit.bind(process);

// Exits after a crash. tck blames the scenario of the provider with this number, or else the running scenario.
export function exitAfterCrash(provider) {
  if (provider) console.error(`provider-tck: provider ${provider} crashed`);
  exit(1);
}

// `replyTo` gets a request, and a function with which to report progress.
export function serve(replyTo) {
  const { input, send } = takeStandardStreams();
  createInterface({ input, crlfDelay: Infinity })
    .on("line", async (line) => {
      const request = JSON.parse(line);
      send({ id: request.id, ...(await replyTo(request, () => send({ id: request.id, progress: true }))) });
    })
    .on("close", () => exit(0));
}

// Moves the protocol's pipes off stdin and stdout, where a provider's own input and output would use them.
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

// Moves a pipe, and returns its new descriptor. Node has no dup2, but open() takes the lowest free number.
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
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}
