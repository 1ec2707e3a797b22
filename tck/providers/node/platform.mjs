// The Node.js functions that the shared modules need. In a page, ../browser/page/platform.mjs replaces this file.

import { basename, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect, types } from "node:util";
import { describe } from "./errors.mjs";

const OURS = ["./", "../browser/"].map((folder) => new URL(folder, import.meta.url).href);
const isOurs = (text) => OURS.some((folder) => text.includes(folder));

export const { isDate } = types;

export function textOf(value) {
  return inspect(value, { breakLength: Infinity });
}

// The stack without our frames or Node's.
export function usersStack(error) {
  const lines = (typeof error?.stack === "string" ? error.stack : describe(error)).split("\n");
  return lines.filter((line) => !/^\s+at /.test(line) || !(isOurs(line) || /[ (]node:/.test(line))).join("\n");
}

const NOT_THE_PROVIDERS = /^node:|\/node_modules\/@openfeature\/(core|server-sdk|web-sdk)\//;

// Returns the frames of the provider and its libraries, outermost first, and then those of the error's cause. Paths are
// shortened, since a report may be published.
export function framesOf(error) {
  const frames = [error, error?.cause].flatMap((each) => {
    const lines =
      typeof each?.stack === "string"
        ? each.stack.matchAll(/^\s+at (?:async )?(?:(.+?) \()?(.+?):(\d+):\d+\)?$/gm)
        : [];
    const own = [...lines].filter(([, , file]) => !isOurs(file) && !NOT_THE_PROVIDERS.test(file));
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
