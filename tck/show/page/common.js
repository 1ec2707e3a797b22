// Loads the page's data, and builds elements. All text is added as text nodes, never as HTML.

// The states come in order of concern, the harms worst first, and the levels firmest first.
const { states, harms, levels, situations, requirements, reports, scenarios, groups, shared } = JSON.parse(
  document.getElementById("data").textContent,
);
const [HARMS, LEVELS] = [harms, levels].map(Object.keys);
const stateNamed = (slug) => states.find((state) => state.slug === slug);
const [PASSED, NOT_IN_SUITE, NO_RESULTS] = ["passed", "not-in-that-suite", "no-results"].map(stateNamed);

for (const [rank, state] of states.entries()) state.rank = rank;
for (const group of groups) group.scenarios = group.scenarios.map((row) => scenarios[row]);
for (const [column, report] of reports.entries()) {
  const entry = (tuple) => {
    const [steps, source, deviations, baseContextAdded, level, harm, cause, attempts, situation, contradicts] = shared[tuple[2]];
    const result = { state: states[tuple[1]], steps, source, deviations, baseContextAdded, level, harm, tuple };
    Object.assign(result, { cause: report.causes[cause], attempts, situation, contradicts });
    return [scenarios[tuple[0]], result];
  };
  report.column = column;
  report.results = new Map(report.results.map(entry));
}

const stateOf = (scenario, report) => report.results.get(scenario)?.state ?? (report.hasResults ? NOT_IN_SUITE : NO_RESULTS);
const isVerified = (report) => report.status.slug === "verified";
const wasAsked = (state) => state.rank <= PASSED.rank;
const requirementText = (number) => (Object.hasOwn(requirements, number) ? requirements[number] : "Not one that this suite knows");

// Lower is worse: failures by their harm, known or not, and then the other states.
function concern(scenario, report) {
  const [harm, { rank }] = [report.results.get(scenario)?.harm, stateOf(scenario, report)];
  return (harm ? HARMS.indexOf(harm) : HARMS.length) * states.length + rank;
}

const worstOf = (scenario, among) => among.reduce((a, b) => (concern(scenario, b) < concern(scenario, a) ? b : a));

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const styled = (tag, className, ...children) => make(tag, { className }, children);
const small = (text) => text && make("small", {}, text);
const mark = (state, text = state.word) => styled("span", `mark ${state.slug}`, text);
// A mark whose words are only for screen readers.
const sign = (state, ariaLabel = state.word) => make("span", { className: `mark ${state.slug}`, role: "img", ariaLabel });
const harmTag = (harm) => harm && styled("small", `harm harm-${harm}`, harm === "unknown" ? "harm unknown" : harm);
const levelTag = (level) => level && level !== "unknown" && styled("small", `level level-${level}`, level);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const someOf = (number, all, noun) => (number < all ? `${number.toLocaleString("en")} of ` : "") + counted(all, noun);

function titleOf({ id, name, example }) {
  return [name || id, example.map((cell, n) => [" ", styled("span", "example", cell, n < example.length - 1 && ",")])];
}
