
// Selects scenarios by the filters in the address, and summarises their results.

const PARTIAL = { slug: "partial" };

// A scenario stays if one of these reports has it with the level, the harm and the words that are asked for.
function selection(among) {
  const words = (place.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const level = LEVELS.find((each) => each === place.get("level"));
  const harm = ["any", ...HARMS].find((each) => each === place.get("harm"));
  const matcher = (scenario) => {
    const sought = words.filter((word) => !wordsOfScenario(scenario).includes(word));
    return (report) => {
      const result = report.results.get(scenario);
      if (!result || (level && result.level !== level)) return false;
      if (harm && !(harm === "any" ? result.harm : result.harm === harm)) return false;
      return sought.every((word) => wordsOfResult(result, report).includes(word));
    };
  };
  return {
    selected: scenarios.filter((scenario) => among.some(matcher(scenario))),
    matching: (scenario) => among.filter(matcher(scenario)),
    filter: [...words, level ?? "", harm ?? ""].join(" ").trim(),
  };
}

function wordsOfScenario(scenario) {
  const { id, name, example, tags, requirements: cited, text } = scenario;
  return (scenario.words ??= [id, name, example, tags, cited, cited.map(requirementText), text].join(" ").toLowerCase());
}

function wordsOfResult(result, report) {
  result.words ??= [
    ...result.steps.map((step) => shared[shared[step][2]]),
    ...result.deviations.map((n) => report.deviations[n]),
    result.cause?.text,
  ].join(" ").toLowerCase();
  return result.words;
}

// Summarises one report's results, as render.py does. `most` is the most of these scenarios that any report has.
function summarise(members, report, { group, most = 0 }) {
  const counts = states.map(() => 0);
  let [total, asked, failures, worst] = [0, 0, 0, HARMS.length];
  for (const scenario of members) {
    const result = report.results.get(scenario);
    if (!result) continue;
    counts[result.state.rank]++;
    total++;
    if (wasAsked(result.state)) asked++;
    if (result.harm) [failures, worst] = [failures + 1, Math.min(worst, HARMS.indexOf(result.harm))];
  }
  if (!total) return { state: stateOf(null, report), phrases: [stateOf(null, report).word] };
  const present = states.filter((state) => counts[state.rank]);
  const whole = group && states[group.states[report.column]];
  if (!asked && whole && !wasAsked(whole)) {
    const withheld = group.withheld.includes(report.column) ? ["withheld for a known deviation"] : [];
    return { state: whole, phrases: [whole.word, ...withheld] };
  }
  const phrases = present.map((state) => `${counts[state.rank]} ${state.counted}`);
  if (total < most) phrases.push(`${asked} of ${most} asked`);
  const all = Math.max(total, most);
  if (present[0] === PASSED && asked < all) return { state: PARTIAL, phrases, figure: `${asked}/${all}` };
  return { state: present[0], phrases, harm: HARMS[worst], failures };
}

function countLine(shown, all, rows, why) {
  const repeats = rows > shown ? `, in ${counted(rows, "row")}: one that ${why} is under each` : "";
  return shown ? `${someOf(shown, all, "scenario")}${repeats}.` : `0 of ${counted(all, "scenario")}. Nothing matches.`;
}

// The href leaves out the filters, so that it can be shared. A click keeps them.
function scenarioLink(scenario, report, properties, ...children) {
  const href = address({ scenario: scenario.key, [current === matrix ? "of" : "report"]: matrix && report.label });
  return make("a", { href, ...properties }, children);
}
