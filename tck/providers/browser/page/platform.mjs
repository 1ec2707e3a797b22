// Replaces ../../node/platform.mjs in the page. Stacks are sent out unchanged, since the source map is in Node.js.

import { describe } from "../../node/errors.mjs";

export function isDate(value) {
  return value instanceof Date;
}

export function textOf(value) {
  try {
    if (typeof value !== "object") return String(value);
    return JSON.stringify(value instanceof Map || value instanceof Set ? [...value] : value) ?? String(value);
  } catch {
    return "cannot be printed";
  }
}

export function usersStack(error) {
  return typeof error?.stack === "string" ? error.stack : describe(error);
}

export function framesOf(error) {
  return { $stacks: [error, error?.cause].map((each) => (typeof each?.stack === "string" ? each.stack : "")) };
}
