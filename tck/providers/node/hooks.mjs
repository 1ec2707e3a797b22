// Runs a provider's hooks by hand, because the client swallows what they do wrong.

import { describe } from "./errors.mjs";
import { ACCESSORS, evaluate } from "./evaluation.mjs";
import { decode, fingerprint, isPlainObject, toContext, typeName } from "./values.mjs";

const STAGES = ["before", "after", "error", "finally"];

// Frozen where the SDK freezes, so that a hook can do here just what it could do in an application.
export function hookContextFor({ sdk, client, provider, logger }, request, context) {
  return Object.freeze({
    flagKey: request.flag,
    defaultValue: decode(request.default),
    flagValueType: ACCESSORS[request.type].toLowerCase(),
    clientMetadata: client.metadata,
    providerMetadata: provider.metadata,
    context,
    logger,
    hookData: sdk.MapHookData ? new sdk.MapHookData() : new Map(),
  });
}

export async function auditHooks(held, request) {
  const hooks = [...(held.provider.hooks || [])];
  if (hooks.length === 0) return [];
  // Not through the client, where a hook that fails would turn a success into an error, and so escape `after`.
  const { raised, ...answer } = await evaluate(held, { ...request, via: "provider" });
  if (raised) Object.assign(answer, { value: request.default, errorCode: "GENERAL", errorMessage: raised });
  const audits = [];
  for (const hook of hooks) audits.push(await audit(held, hook, request, answer));
  return audits;
}

async function audit(held, hook, request, answer) {
  const hookContext = hookContextFor(held, request, toContext(request.context));
  const hints = Object.freeze({ origin: "provider-tck", nested: { depth: 1 } });
  const { metadata = {}, ...members } = decode({ ...answer, flagKey: request.flag });
  const details = { ...members, flagMetadata: Object.freeze(metadata) };
  const error = Object.assign(new held.sdk.GeneralError(details.errorMessage), { code: details.errorCode });
  const watched = { default: hookContext.defaultValue, context: hookContext.context, hints };

  async function run(stage, ...outcome) {
    const before = Object.values(watched).map(fingerprint);
    let raised = null;
    let result;
    try {
      result = await hook?.[stage]?.(hookContext, ...outcome, hints);
    } catch (thrown) {
      raised = describe(thrown);
    }
    const altered = Object.keys(watched).filter((name, n) => fingerprint(watched[name]) !== before[n]);
    return { stage, raised, returned: nameOfResult(result), altered };
  }

  const ran = [await run("before")];
  Object.freeze(hookContext.context);
  ran.push(await (details.errorCode ? run("error", error) : run("after", details)), await run("finally", details));
  return { name: String(typeName(hook)), implements: STAGES.filter((stage) => typeof hook?.[stage] === "function"), ran };
}

function nameOfResult(result) {
  if (result === undefined || result === null) return "nothing";
  return isPlainObject(result) ? "context" : String(typeName(result));
}
