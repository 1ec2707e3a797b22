
// Selects scenarios by the filters in the address, and summarises their results.

const PARTIAL = { slug: "partial" };

// A scenario stays if one of these reports has it with the situation, the level, the harm and the words that are asked for.
function selection(among) {
  const words = (place.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const level = LEVELS.find((each) => each === place.get("level"));
  const situation = Object.keys(situations).find((each) => each === place.get("situation"));
  const harm = ["any", ...HARMS].find((each) => each === place.get("harm"));
  const matcher = (scenario) => {
    const sought = words.filter((word) => !has(wordsOfScenario(scenario), word));
    return (report) => {
      const result = report.results.get(scenario);
      if (!result || (level && result.level !== level) || (situation && result.situation !== situation)) return false;
      if (harm && !(harm === "any" ? result.harm : result.harm === harm)) return false;
      return sought.every((word) => has(wordsOfResult(result, report), word));
    };
  };
  return {
    selected: scenarios.filter((scenario) => among.some(matcher(scenario))),
    matching: (scenario) => among.filter(matcher(scenario)),
    filter: [...words, situation ?? "", level ?? "", harm ?? ""].join(" ").trim(),
  };
}

// A dotted number matches only whole parts: 2.2.1 finds 2.2.1 and 2.2.1.1, and neither 2.2.10 nor 2.2.2.1.
function has(text, word) {
  if (!/^\d+(\.\d+)+$/.test(word)) return text.includes(word);
  return new RegExp(`(?<![\\d.])${word.replaceAll(".", "\\.")}(?!\\d)`).test(text);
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

// For a server-side provider, a client-side scenario is only under its client-side capabilities.
const isIn = (group, scenario, report) =>
  report.results.has(scenario) && (report.isClientSide || !scenario.isClientSide || !group.isForBothSides);

// Summarises one report's results for those `members` of a group that the filters leave, as render.py does.
// `most` is the most of them that any report has.
function summarise(members, report, group, most = 0) {
  const counts = states.map(() => 0);
  let [total, asked, failures, worst] = [0, 0, 0, HARMS.length];
  for (const scenario of members) {
    if (!isIn(group, scenario, report)) continue;
    const result = report.results.get(scenario);
    counts[result.state.rank]++;
    total++;
    if (wasAsked(result.state)) asked++;
    if (result.harm) [failures, worst] = [failures + 1, Math.min(worst, HARMS.indexOf(result.harm))];
  }
  if (!total) return { state: stateOf(null, report), phrases: [stateOf(null, report).word] };
  const present = states.filter((state) => counts[state.rank]);
  const whole = states[group.states?.[report.column]];
  if (!asked && whole && !wasAsked(whole)) {
    const withheld = group.withheld.includes(report.column) ? ["withheld for a known deviation"] : [];
    return { state: whole, phrases: [whole.word, ...withheld] };
  }
  const phrases = present.map((state) => `${counts[state.rank]} ${state.counted}`);
  const all = Math.max(total + (group.absent?.[report.column] ?? 0), most);
  if (total < all) phrases.push(`${asked} of ${all} asked`);
  const shown = new Set(members);
  const hidden = group.scenarios.filter((each) => !shown.has(each) && isIn(group, each, report) && stateOf(each, report) !== PASSED);
  const hiddenFailures = hidden.filter((each) => report.results.get(each).harm).length;
  if (hiddenFailures) phrases.push(`${counted(hiddenFailures, "failure")} not shown`);
  if (present[0] === PASSED && (asked < all || hidden.length || group.hasOtherFailures)) return { state: PARTIAL, phrases, figure: `${asked}/${all + hidden.length}` };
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
