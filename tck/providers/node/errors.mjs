// What can go wrong, sorted by whose fault it is.

import { basename, relative } from "node:path";
import { fileURLToPath } from "node:url";

export class SetupError extends Error {
  constructor(message, { hint, detail } = {}) {
    super(message);
    Object.assign(this, { hint, detail });
  }
}

export class ProviderFault extends Error {}

const ERROR_CODES = new Set([
  "PROVIDER_NOT_READY",
  "PROVIDER_FATAL",
  "FLAG_NOT_FOUND",
  "PARSE_ERROR",
  "TYPE_MISMATCH",
  "TARGETING_KEY_MISSING",
  "INVALID_CONTEXT",
  "GENERAL",
]);

// As the SDK does, by its `code`: a project often has two copies of the error classes.
export function errorCodeOf(error) {
  return ERROR_CODES.has(error?.code) ? error.code : undefined;
}

export function describe(error) {
  try {
    if (typeof error?.message !== "string") return `${typeof error}: ${String(error)}`;
    return [error.name || "Error", error.message].filter(Boolean).join(": ");
  } catch {
    return "an error that cannot be printed";
  }
}

// The stack without our frames or Node's.
export function usersStack(error) {
  const ours = new URL(".", import.meta.url).href;
  const lines = (typeof error?.stack === "string" ? error.stack : describe(error)).split("\n");
  return lines.filter((line) => !/^\s+at /.test(line) || !(line.includes(ours) || /[ (]node:/.test(line))).join("\n");
}

const NOT_THE_PROVIDERS = /^node:|\/node_modules\/@openfeature\/(core|server-sdk|web-sdk)\//;

// Where in the provider and its libraries it was thrown, outermost first, and on into its cause. No folder of the machine is named.
export function framesOf(error) {
  const ours = new URL(".", import.meta.url).href;
  const frames = [error, error?.cause].flatMap((each) => {
    const lines = typeof each?.stack === "string" ? each.stack.matchAll(/^\s+at (?:async )?(?:(.+?) \()?(.+?):(\d+):\d+\)?$/gm) : [];
    const own = [...lines].filter(([, , file]) => !file.startsWith(ours) && !NOT_THE_PROVIDERS.test(file));
    return own.reverse().map(([, name, file, line]) => `${shortPath(file)}:${line} in ${name ?? "(anonymous)"}`);
  });
  return frames.length > 0 ? [...new Set(frames)] : undefined;
}

function shortPath(file) {
  const path = file.startsWith("file:") ? fileURLToPath(file) : file;
  if (path.includes("/node_modules/")) return path.split("/node_modules/").at(-1);
  const fromHere = relative(process.cwd(), path);
  return fromHere.startsWith("..") ? basename(path) : fromHere;
}
