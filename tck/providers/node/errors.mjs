// What can go wrong, sorted by whose fault it is.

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
