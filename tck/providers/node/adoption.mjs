// Loads the adopter's module and its project's SDK, and finds the versions of packages.

import { spawnSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { SetupError } from "./errors.mjs";
import { classesOf, membersOf } from "./factory.mjs";
import { usersStack } from "./platform.mjs";

export const SDK = "@openfeature/server-sdk";

export async function loadAdoption(path) {
  const sdkPath = findPackage(SDK, path);
  const module = await imported(path, () => import(pathToFileURL(path)));
  // The API is one global object, whether the module imported the SDK or required it.
  const sdk = await imported(SDK, () => createRequire(path)(sdkPath));
  const sdkVersion = packageHolding(sdkPath)?.version ?? "unknown";
  if (!sdk.OpenFeature?.getClient?.().providerStatus) {
    throw new SetupError(`${SDK} ${sdkVersion} is too old.`, { hint: "The driver needs 1.13 or later." });
  }
  return { path, sdk, sdkVersion, ...membersOf(module, basename(path)) };
}

export function findPackage(name, path, toInstall = name) {
  for (const from of [path, join(process.cwd(), "driver")]) {
    try {
      return createRequire(from).resolve(name);
    } catch {
      // The next place may have it.
    }
  }
  throw new SetupError(`${name} is not installed where ${path} would find it.`, {
    hint: `Run \`npm install ${toInstall}\` in its project.`,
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

// Finds the position of a syntax error, which the error from `import()` lacks.
function syntaxProblemIn(path) {
  const { stderr } = spawnSync(process.execPath, ["--check", path], { encoding: "utf8" });
  return stderr?.match(/^[^]*?^SyntaxError.*/m)?.[0];
}

export function packageHolding(file) {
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

export async function packageOf(provider, adoptionPath) {
  try {
    return packageAmong(await filesOf(classesOf(provider)), adoptionPath);
  } catch {
    return null; // Node can be built without the inspector.
  }
}

// Returns the package of the first file that is not the adopter's module, which at most subclasses the provider.
export function packageAmong(files, adoptionPath) {
  const file = files.find((found) => found && found !== realpathSync(adoptionPath));
  const { name, version } = (file && packageHolding(file)) ?? {};
  if (typeof version !== "string" || !version.trim()) return null;
  const path = String(name).split("/").map(encodeURIComponent).join("/");
  return { version, purl: `pkg:npm/${path}@${encodeURIComponent(version)}` };
}

// Returns each function's file, which only the inspector knows. The session is in-process, and opens no port.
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
