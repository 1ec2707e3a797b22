// Converts values to and from the protocol's JSON.

import { isDate, textOf } from "./platform.mjs";

const MAX_DEPTH = 32;
const MAX_OPAQUE_TEXT = 1000;
const MAX_LINE_BYTES = 64 * 1024 * 1024;
const TOO_LONG = "too long to record";
// The members of an answer or an event that may hold any value.
const VALUE_MEMBERS = [
  "value",
  "variant",
  "reason",
  "errorCode",
  "errorMessage",
  "metadata",
  "flagsChanged",
  "message",
];

// Encodes a reply as one line. Values that would exceed the protocol's limit are left out.
export function replyLine(reply) {
  const line = Buffer.from(`${JSON.stringify(reply)}\n`);
  return line.length < MAX_LINE_BYTES ? line : Buffer.from(`${JSON.stringify(shrunk(reply, MAX_LINE_BYTES / 2))}\n`);
}

// Replaces each part that exceeds its share of the room. Truncating it instead could leave half a secret.
function shrunk(data, room, name) {
  if (Buffer.byteLength(JSON.stringify(data) ?? "") <= Math.max(room, 1000)) return data;
  if (VALUE_MEMBERS.includes(name)) return opaque(data, TOO_LONG);
  if (typeof data === "string") return `(${TOO_LONG})`;
  if (Array.isArray(data)) return data.map((item) => shrunk(item, room / data.length));
  const members = Object.entries(data);
  return Object.fromEntries(members.map(([key, member]) => [key, shrunk(member, room / members.length, key)]));
}

export function decode(data) {
  if (data === null || typeof data !== "object") return data;
  if (Array.isArray(data)) return data.map(decode);
  const tag = soleTag(data);
  if (tag === "$integer" || tag === "$float") return Number(data[tag]);
  // JavaScript would take a time with no offset for local time.
  if (tag === "$datetime") return new Date(/(Z|[+-]\d\d:\d\d)$/.test(data[tag]) ? data[tag] : `${data[tag]}Z`);
  return mapValues(tag === "$object" ? data[tag] : data, decode);
}

// Returns an encoded copy. A whole number is encoded as an integer, since JavaScript has one number type.
export function encode(value, parents = []) {
  if (value === null || value === undefined) return null;
  if (typeof value === "boolean" || typeof value === "string") return value;
  if (typeof value === "number") return Number.isSafeInteger(value) ? value : encodeFloat(value);
  if (isDate(value) && value.getUTCFullYear() >= 1 && value.getUTCFullYear() <= 9999) {
    return { $datetime: value.toISOString() };
  }
  if (!Array.isArray(value) && !isPlainObject(value)) {
    const text = textOf(value);
    // Truncated text could end in half a secret, or look like another value.
    const isWhole = text.length <= MAX_OPAQUE_TEXT && !/\.\.\. \d+ more /.test(text);
    return opaque(value, isWhole ? text : TOO_LONG);
  }
  if (parents.includes(value) || parents.length >= MAX_DEPTH) return opaque(value, "circular or nested too deeply");
  const inside = [...parents, value];
  if (Array.isArray(value)) return Array.from(value, (item) => encode(item, inside));
  const present = Object.entries(value).filter(([, member]) => member !== undefined);
  const members = Object.fromEntries(present.map(([name, member]) => [name, encode(member, inside)]));
  return soleTag(members) ? { $object: members } : members;
}

export function encodeFloat(number) {
  if (Number.isFinite(number) && !Number.isInteger(number)) return number;
  return { $float: Object.is(number, -0) ? "-0.0" : String(number).replace(/^-?\d+$/, "$&.0") };
}

// Like `encode`, but null and undefined become undefined, so that the member is left out.
export function encodePresent(value) {
  return encode(value) ?? undefined;
}

// Returns text that shows whether a call changed its argument. It ignores the order of members.
export function fingerprint(value) {
  const sorted = (_, member) =>
    isPlainObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member;
  return JSON.stringify(encode(value), sorted);
}

// The SDK always gives a provider a context, so no context is an empty one.
export function toContext(data) {
  const context = mapValues(data?.attributes ?? {}, decode);
  if (data?.targetingKey !== undefined) context.targetingKey = data.targetingKey;
  return context;
}

export function typeName(value) {
  return (typeof value === "object" && value?.constructor?.name) || (value === null ? "null" : typeof value);
}

export function isPlainObject(value) {
  if (value === null || typeof value !== "object") return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function soleTag(members) {
  const names = Object.keys(members);
  return names.length === 1 && names[0].startsWith("$") ? names[0] : undefined;
}

// Object.fromEntries keeps a member called "__proto__" a member.
function mapValues(members, change) {
  return Object.fromEntries(Object.entries(members).map(([name, member]) => [name, change(member)]));
}

function opaque(value, text) {
  return { $opaque: { type: String(typeName(value)), text } };
}
