// Loads the adopter's module and its project's SDK, makes providers, and finds the versions of their packages.

import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { SetupError, usersStack } from "./errors.mjs";
import { typeName } from "./values.mjs";

export const SDK = "@openfeature/server-sdk";
const EXPORTS = ["seed", "stop", "start", "unavailable"];
const EXAMPLE = "Write: export default (endpoint) => new YourProvider(…);";

export async function loadAdoption(path) {
  const sdkPath = findSdk(path);
  const module = await imported(path, () => import(pathToFileURL(path)));
  // The API is one global object, whether the module imported the SDK or required it.
  const sdk = await imported(SDK, () => createRequire(path)(sdkPath));
  const sdkVersion = packageHolding(sdkPath)?.version ?? "unknown";
  if (!sdk.OpenFeature?.getClient?.().providerStatus) {
    throw new SetupError(`${SDK} ${sdkVersion} is too old.`, { hint: "The driver needs 1.13 or later." });
  }
  // CommonJS arrives whole as the default export.
  const members = { ...module, ...(module.default?.default || module.default?.seed ? module.default : {}) };
  const factory = members.default;
  if (typeof factory !== "function") {
    const found = factory === undefined ? "has no default export" : "has a default export that is not a function";
    throw new SetupError(`${basename(path)} ${found}.`, { hint: `Each scenario gets a new provider. ${EXAMPLE}` });
  }
  const exported = EXPORTS.map((name) => [name, members[name] ?? factory[name]]);
  const exports = Object.fromEntries(exported.filter(([, member]) => typeof member === "function"));
  return { path, sdk, sdkVersion, factory, exports };
}

// Throws SetupError, unless the exception came from inside a provider's constructor.
export async function makeProvider(factory, endpoint) {
  let provider;
  try {
    provider = isProvider(factory.prototype) ? new factory() : await factory(endpoint);
  } catch (error) {
    if (/^\s+at new \S*Provider\b/m.test(error?.stack)) throw error;
    throw new SetupError("The provider factory failed.", { detail: usersStack(error) });
  }
  if (!isProvider(provider)) {
    throw new SetupError(`The provider factory returned ${typeName(provider)}, not a provider.`, { hint: EXAMPLE });
  }
  if (provider.runsOn === "client" || (!provider.runsOn && typeof provider.onContextChange === "function")) {
    throw new SetupError("The provider is a client-side one, and Driver.node holds server-side providers.", {
      hint: "It is written for @openfeature/web-sdk. Use the vendor's provider for @openfeature/server-sdk.",
    });
  }
  return provider;
}

function isProvider(candidate) {
  return typeof candidate?.resolveBooleanEvaluation === "function";
}

function findSdk(path) {
  for (const from of [path, join(process.cwd(), "driver")]) {
    try {
      return createRequire(from).resolve(SDK);
    } catch {
      // The next place may have it.
    }
  }
  throw new SetupError(`${SDK} is not installed where ${path} would find it.`, {
    hint: `Run \`npm install ${SDK}\` in its project.`,
  });
}

async function imported(name, load) {
  try {
    return await load();
  } catch (error) {
    const detail = (error instanceof SyntaxError && syntaxProblemIn(name)) || usersStack(error);
    throw new SetupError(`${name} does not import.`, { detail });
  }
}

// The error from `import()` does not say where.
function syntaxProblemIn(path) {
  const { stderr } = spawnSync(process.execPath, ["--check", path], { encoding: "utf8" });
  return stderr?.match(/^[^]*?^SyntaxError.*/m)?.[0];
}

function packageHolding(file) {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    if (basename(folder) === "node_modules") break;
    try {
      const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8").replace(/^\uFEFF/, ""));
      // A build folder may have one that only sets "type".
      if (manifest.name) return manifest;
    } catch {
      // It is further up.
    }
  }
  return undefined;
}

// A class in the adopter's module is a thin subclass of the published one, or has no version.
export async function packageOf(provider, adoptionPath) {
  try {
    const classes = [];
    for (let link = Object.getPrototypeOf(provider); link?.constructor; link = Object.getPrototypeOf(link)) {
      classes.push(link.constructor);
    }
    const file = (await filesOf(classes)).find((found) => found && found !== realpathSync(adoptionPath));
    const { name, version } = (file && packageHolding(file)) ?? {};
    if (typeof version !== "string" || !version.trim()) return null;
    const path = String(name).split("/").map(encodeURIComponent).join("/");
    return { version, purl: `pkg:npm/${path}@${encodeURIComponent(version)}` };
  } catch {
    return null; // Node can be built without the inspector.
  }
}

// Only the inspector knows where a function was written. This session is inside the process, and opens no port.
async function filesOf(functions) {
  const { Session } = await import("node:inspector");
  const session = new Session();
  const post = (method, parameters) => {
    let answer;
    session.post(method, parameters, (_, result) => (answer = result));
    return answer;
  };
  const urls = new Map();
  session.connect();
  try {
    session.on("Debugger.scriptParsed", ({ params }) => urls.set(params.scriptId, params.url));
    post("Debugger.enable");
    return functions.map((candidate) => {
      globalThis.tckInspected = candidate;
      const { objectId } = post("Runtime.evaluate", { expression: "tckInspected" }).result;
      const { internalProperties } = post("Runtime.getProperties", { objectId, ownProperties: true });
      const location = internalProperties.find(({ name }) => name === "[[FunctionLocation]]");
      const url = urls.get(location?.value.value.scriptId);
      return url?.startsWith("file:") ? fileURLToPath(url) : undefined;
    });
  } finally {
    delete globalThis.tckInspected;
    session.disconnect();
  }
}
