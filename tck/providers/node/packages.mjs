// Finds the package that holds a file or a provider's class.

import { readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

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

// A class in the adopter's module is a thin subclass of the published one, or has no version.
export async function versionOf(provider, adoptionPath) {
  try {
    const classes = [];
    for (let link = Object.getPrototypeOf(provider); link?.constructor; link = Object.getPrototypeOf(link)) {
      classes.push(link.constructor);
    }
    const file = (await filesOf(classes)).find((found) => found && found !== realpathSync(adoptionPath));
    const version = file && packageHolding(file)?.version;
    return typeof version === "string" && version.trim() ? version : null;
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
