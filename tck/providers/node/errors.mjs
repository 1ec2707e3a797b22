// The driver's errors, and the replies that report them.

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

// Goes by `code`, as the SDK does, since a project often has two copies of the error classes.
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

// The reply to a request that ended in this error.
export function refusal(error, driver) {
  if (error instanceof ProviderFault) return { fault: error.message };
  if (error instanceof SetupError) return { error: { message: error.message, hint: error.hint, detail: error.detail } };
  const message = `provider-tck itself failed, in its ${driver} driver. This is no fault of the provider's.`;
  return { error: { message, hint: "Please report it, with this stack.", detail: String(error?.stack ?? error) } };
}
