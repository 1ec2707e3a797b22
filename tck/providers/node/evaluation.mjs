// Evaluates flags on a provider, directly or through the client, runs its hooks, and records the results.

import { describe, errorCodeOf } from "./errors.mjs";
import { framesOf } from "./platform.mjs";
import { decode, encodeFloat, encodePresent, fingerprint, isPlainObject, typeName } from "./values.mjs";

// Integer and Float share one accessor. The @numeric-coercion scenarios ask whether 0.5 is a valid integer.
const ACCESSORS = { boolean: "Boolean", string: "String", integer: "Number", float: "Number", object: "Object" };
const TAMPERING = "changed-by-the-caller";
const STAGES = ["before", "after", "error", "finally"];

// Evaluates one request. `style` is ignored: the SDK has one way to evaluate, and always passes all four arguments.
export async function evaluate(harness, request) {
  const fallback = decode(request.default);
  const context = harness.contextFor(request);
  if (request.via === "provider") await harness.prepareDirectCall(request, context);
  const watched = Object.entries({ context, default: fallback }).filter(([, value]) => typeof value === "object");
  const before = watched.map(([, value]) => fingerprint(value));
  let frames;
  const note = (error) => void (frames = framesOf(error));
  try {
    const details = await callWith(harness, request, fallback, context, note);
    if (typeof details !== "object" || details === null) {
      return { raised: `TypeError: it returned ${typeName(details)}, not details` };
    }
    const altered = watched.filter(([, value], n) => fingerprint(value) !== before[n]).map(([name]) => name);
    const answer = answerOf(request, details, altered);
    if (request.tamper) tamperWith(details.value);
    return { ...answer, frames };
  } catch (error) {
    return { raised: describe(error), frames: framesOf(error) };
  }
}

async function callWith(harness, request, fallback, context, note) {
  const accessor = ACCESSORS[request.type];
  if (request.via === "client") {
    const hooks = [{ error: (_, error) => note(error) }]; // It sees the error that the client swallows.
    return harness.askClient(`get${accessor}Details`, request, fallback, context, { hooks });
  }
  try {
    return await harness.askProvider(`resolve${accessor}Evaluation`, request.flag, fallback, context);
  } catch (error) {
    // Throwing one of these is how a JavaScript provider may report an error.
    const errorCode = errorCodeOf(error);
    if (!errorCode) throw error;
    note(error);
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
    // An immutable structure is as safe as a copy.
  }
}

// Builds a hook context that is frozen wherever the SDK's is, so that a hook can do what it could in an application.
export function hookContextFor({ sdk, client, provider, logger, hooksMayChangeContext }, request, context) {
  return Object.freeze({
    flagKey: request.flag,
    defaultValue: decode(request.default),
    flagValueType: ACCESSORS[request.type].toLowerCase(),
    clientMetadata: client.metadata,
    providerMetadata: provider.metadata,
    context: hooksMayChangeContext ? context : Object.freeze({ ...context }),
    logger,
    hookData: sdk.MapHookData ? new sdk.MapHookData() : new Map(),
  });
}

// Calls each stage of the provider's hooks directly, because the client swallows their errors.
export async function runHooks(harness, request) {
  const hooks = [...(harness.provider.hooks || [])];
  if (hooks.length === 0) return [];
  // Evaluate directly. In the client, a failing hook would turn a success into an error, and `after` would not run.
  const { raised, frames: _, ...answer } = await evaluate(harness, { ...request, via: "provider" });
  if (raised) Object.assign(answer, { value: request.default, errorCode: "GENERAL", errorMessage: raised });
  const results = [];
  for (const hook of hooks) results.push(await runHook(harness, hook, request, answer));
  return results;
}

async function runHook(harness, hook, request, answer) {
  const hookContext = hookContextFor(harness, request, harness.contextFor(request));
  const hints = Object.freeze({ origin: "provider-tck", nested: { depth: 1 } });
  const { metadata = {}, ...members } = decode({ ...answer, flagKey: request.flag });
  const details = { ...members, flagMetadata: Object.freeze(metadata) };
  const error = Object.assign(new harness.sdk.GeneralError(details.errorMessage), { code: details.errorCode });
  const watched = { default: hookContext.defaultValue, context: hookContext.context, hints };

  async function run(stage, ...outcome) {
    const before = Object.values(watched).map(fingerprint);
    let raised = null;
    let result, frames;
    try {
      result = await hook?.[stage]?.(hookContext, ...outcome, hints);
    } catch (thrown) {
      [raised, frames] = [describe(thrown), framesOf(thrown)];
    }
    const altered = Object.keys(watched).filter((name, n) => fingerprint(watched[name]) !== before[n]);
    return { stage, raised, returned: nameOfResult(result), altered, frames };
  }

  const ran = [await run("before")];
  Object.freeze(hookContext.context);
  ran.push(await (details.errorCode ? run("error", error) : run("after", details)), await run("finally", details));
  return {
    name: String(typeName(hook)),
    implements: STAGES.filter((stage) => typeof hook?.[stage] === "function"),
    ran,
  };
}

function nameOfResult(result) {
  if (result === undefined || result === null) return "nothing";
  return isPlainObject(result) ? "context" : String(typeName(result));
}
