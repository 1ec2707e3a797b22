// Puts one request to a provider, directly or through the client, and records the answer.

import { describe, errorCodeOf } from "./errors.mjs";
import { decode, encodeFloat, encodePresent, fingerprint, isPlainObject, toContext, typeName } from "./values.mjs";

// Integer and Float are one question here. Whether 0.5 may answer the first is for @numeric-coercion to ask.
export const ACCESSORS = { boolean: "Boolean", string: "String", integer: "Number", float: "Number", object: "Object" };
const TAMPERING = "changed-by-the-caller";

// Every style is the same call: the SDK has one way to ask, and always passes all four arguments.
export async function evaluate(held, request) {
  const fallback = decode(request.default);
  const context = toContext(request.context);
  if (request.via === "provider") await held.prepareDirectCall(request, context);
  const watched = Object.entries({ context, default: fallback }).filter(([, value]) => typeof value === "object");
  const before = watched.map(([, value]) => fingerprint(value));
  try {
    const details = await put(held, request, fallback, context);
    if (typeof details !== "object" || details === null) {
      return { raised: `TypeError: it returned ${typeName(details)}, not details` };
    }
    const altered = watched.filter(([, value], n) => fingerprint(value) !== before[n]).map(([name]) => name);
    const answer = answerOf(request, details, altered);
    if (request.tamper) tamperWith(details.value);
    return answer;
  } catch (error) {
    return { raised: describe(error) };
  }
}

async function put({ client, provider, logger }, request, fallback, context) {
  const accessor = ACCESSORS[request.type];
  if (request.via === "client") {
    return client[`get${accessor}Details`](request.flag, fallback, request.context && context);
  }
  try {
    return await provider[`resolve${accessor}Evaluation`](request.flag, fallback, context, logger);
  } catch (error) {
    // Throwing one of these is how a JavaScript provider may report an error.
    const errorCode = errorCodeOf(error);
    if (!errorCode) throw error;
    return { value: decode(request.default), reason: "ERROR", errorCode, errorMessage: error.message || undefined };
  }
}

function answerOf(request, { value, variant, reason, errorCode, errorMessage, flagMetadata }, altered) {
  const hasNoMetadata = isPlainObject(flagMetadata) && Object.keys(flagMetadata).length === 0;
  return {
    // A number has the type that was asked for, where it can.
    value: request.type === "float" && typeof value === "number" ? encodeFloat(value) : encodePresent(value),
    variant: encodePresent(variant),
    reason: encodePresent(reason),
    errorCode: encodePresent(errorCode),
    errorMessage: encodePresent(errorMessage),
    metadata: hasNoMetadata ? undefined : encodePresent(flagMetadata),
    altered: altered.length > 0 ? altered : undefined,
  };
}

function tamperWith(value, depth = 0) {
  if (typeof value !== "object" || value === null || depth > 8) return;
  try {
    for (const child of Object.values(value)) tamperWith(child, depth + 1);
    if (Array.isArray(value)) value.push(TAMPERING);
    else value[TAMPERING] = true;
  } catch {
    // A structure that refuses to be changed is as safe as a copy.
  }
}
