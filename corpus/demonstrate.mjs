// Runs the demonstrations in node.mjs or browser.mjs. Each has a static `shows`: `act` is given a new provider, and
// returns `faulty` for the defect and `correct` for its base. Storage and `fetch` are stand-ins for the browser's.

import assert from "node:assert/strict";

const language = process.argv[2];
const base = await import(language === "node" ? "./correct.mjs" : "./correct-web.mjs");
const flag = (value) => ({ state: "ENABLED", variants: { only: value }, defaultVariant: "only" });

const stage = {
  serve(values, rules = {}) {
    const keys = Object.keys(values);
    const flags = Object.fromEntries(keys.map((key) => [key, flag(values[key])]));
    base.seed?.({ flags }, Object.fromEntries(keys.map((key) => [key, rules[key] ?? []])));
    const answers = keys.map((key) => ({ key, value: values[key], variant: "only", reason: "STATIC" }));
    globalThis.fetch = async () => Response.json({ flags: answers, revisions: values });
  },
  stop: base.stop,
  start: base.start,
};

for (const [name, Defect] of Object.entries(await import(`./${language}.mjs`))) {
  const { act, correct, faulty } = Defect.shows;
  assert.notDeepEqual(correct, faulty, name);
  for (const [Provider, expected] of [
    [base.CorrectProvider, correct],
    [Defect, faulty],
  ]) {
    const stored = new Map();
    globalThis.localStorage = { getItem: (key) => stored.get(key) ?? null, setItem: stored.set.bind(stored) };
    stage.serve({ on: true, no: false });
    stage.start?.();
    const provider = new Provider({ urls: { ofrep: "http://127.0.0.1" } });
    const got = await act(provider, stage).catch((error) => error.code ?? error.name);
    await base.CorrectProvider.prototype.onClose.call(provider);
    assert.deepEqual(got, expected, `${name}: ${Provider.name} gave ${got}`);
  }
  console.log(name);
}
