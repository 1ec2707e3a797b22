// Bundles the adopter's module with the code in page/, and maps positions in the bundle back to their files.

import { createRequire, SourceMap } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { findPackage, packageHolding } from "../node/adoption.mjs";
import { SetupError } from "../node/errors.mjs";

export const SDK = "@openfeature/web-sdk";
export const SCRIPT = "/bundle.js";
const PAGE = fileURLToPath(new URL("page", import.meta.url));
const SHARED = fileURLToPath(new URL("../node", import.meta.url));
const ENTRY = "tck-entry";
const NEEDED = `--save-dev ${SDK} esbuild playwright-core`;
const FRAME = new RegExp(`(\\n +at [^\\n]*?)http://[^\\s()]+${SCRIPT}:(\\d+):(\\d+)(.*)`, "g");

// Loads a package from the adopter's project, so that nothing is downloaded.
export function tool(name, modulePath) {
  return createRequire(modulePath)(findPackage(name, modulePath, NEEDED));
}

export async function bundle(modulePath) {
  const sdkPath = findPackage(SDK, modulePath, NEEDED);
  const about = {
    sdkName: SDK,
    sdkVersion: packageHolding(sdkPath)?.version ?? "unknown",
    moduleName: basename(modulePath),
  };
  const [main, module] = [join(PAGE, "main.mjs"), modulePath].map((path) => JSON.stringify(path));
  const contents = `import { start } from ${main};
    start(${JSON.stringify(about)}, () => import("${SDK}"), () => import(${module}));`;
  const folder = dirname(modulePath);
  const building = tool("esbuild", modulePath).build({
    stdin: { contents, resolveDir: folder, sourcefile: ENTRY },
    nodePaths: [join(process.cwd(), "node_modules")],
    outfile: join(folder, SCRIPT),
    bundle: true,
    format: "esm",
    write: false,
    sourcemap: "external",
    sourcesContent: false,
    logLevel: "silent",
    plugins: [
      { name: "page", setup: (build) => build.onResolve({ filter: /^\.\/(platform|ownership)\.mjs$/ }, inPage) },
    ],
  });
  const { outputFiles } = await building.catch((error) => {
    const isImport = error.message.includes("Could not resolve");
    const hint = isImport ? "A page has none of Node's own modules, and each import must be installed." : undefined;
    throw new SetupError(`${about.moduleName} cannot be bundled for the browser.`, { hint, detail: error.message });
  });
  const [script, map] = [".js", ".map"].map((suffix) => outputFiles.find(({ path }) => path.endsWith(suffix)).text);
  return new Bundle(script, map, folder);
}

function inPage({ path, resolveDir }) {
  return resolveDir === SHARED ? { path: join(PAGE, path) } : undefined;
}

class Bundle {
  #mapText;
  #map;
  #folder;

  constructor(script, mapText, folder) {
    [this.script, this.#mapText, this.#folder] = [script, mapText, folder];
  }

  // Maps a stack back to the source files, and drops the frames of code that the bundler added.
  unbundled(stack) {
    return stack.replace(FRAME, (_, before, line, column, after) => {
      const origin = this.#origin(line - 1, column - 1);
      return origin ? `${before}${pathToFileURL(origin.file)}:${origin.line + 1}:${origin.column + 1}${after}` : "";
    });
  }

  fileWith(source) {
    const offset = this.script.indexOf(source);
    const lines = this.script.slice(0, offset).split("\n");
    return offset < 0 ? undefined : this.#origin(lines.length - 1, lines.at(-1).length)?.file;
  }

  #origin(line, column) {
    this.#map ??= new SourceMap(JSON.parse(this.#mapText));
    const { originalSource, originalLine, originalColumn } = this.#map.findEntry(line, column);
    if (!originalSource || originalSource === ENTRY) return undefined;
    const file = fileURLToPath(new URL(originalSource, pathToFileURL(join(this.#folder, SCRIPT))));
    return { file, line: originalLine, column: originalColumn };
  }
}
