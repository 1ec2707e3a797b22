// The page's data, and the one way to make elements. Text only ever enters the page as text nodes.

// The states come in order of concern.
const { states, reports, scenarios, groups, shared } = JSON.parse(document.getElementById("data").textContent);
const stateNamed = (slug) => states.find((state) => state.slug === slug);

for (const [column, report] of reports.entries()) {
  report.column = column;
  report.results = new Map(report.results.map(([row, ...result]) => [scenarios[row], result]));
}
for (const group of groups) group.scenarios = group.scenarios.map((row) => scenarios[row]);

function stateOf(scenario, report) {
  const result = report.results.get(scenario);
  return result ? states[result[0]] : stateNamed(report.hasResults ? "not-in-that-suite" : "no-results");
}

// What ranks below a pass needs attention.
const rankOf = (scenario, report) => states.indexOf(stateOf(scenario, report));
const PASSED_RANK = states.indexOf(stateNamed("passed"));

function cellOf(group, report) {
  const [state, ...phrases] = shared[group.cells[report.column]];
  return { state: states[state], phrases };
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const styled = (tag, className, ...children) => make(tag, { className }, children);
const mark = (state, text = state.word) => styled("span", `mark ${state.slug}`, text);
// A mark whose words are only for screen readers.
const sign = (state, ariaLabel = state.word) => make("span", { className: `mark ${state.slug}`, role: "img", ariaLabel });
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const isVerified = (report) => report.status.slug === "verified";

function address(place) {
  const encoded = (text) => encodeURIComponent(text).replaceAll("%2F", "/").replaceAll("%2C", ",");
  return "#" + Object.entries(place).map(([name, value]) => `${name}=${encoded(value)}`).join("&");
}

const titleOf = ({ id, name, example }) => [name || id, example && [" ", styled("span", "example", example)]];

// Whether a scenario, or the text that goes with it, has every word of a query.
function searchFor(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (scenario, more = () => "") => {
    if (!words.length) return true;
    const { id, name, tags, requirements, text } = scenario;
    const all = `${id} ${name} ${tags} ${requirements} ${text} ${more()}`.toLowerCase();
    return words.every((word) => all.includes(word));
  };
}

// Draws the `first` items, and a button that draws `further` ones each time. `wrap` puts the button in a row.
function inBatches(items, draw, { first, further, wrap = (button) => button }) {
  const rest = items.slice(first);
  const drawn = items.slice(0, first).map(draw);
  if (!rest.length) return drawn;
  const text = rest.length > further ? `Show ${further} of ${rest.length} more` : `Show ${rest.length} more`;
  const button = make("button", { type: "button", className: "more" }, text);
  const row = wrap(button);
  button.addEventListener("click", () => {
    const next = inBatches(rest, draw, { first: further, further, wrap });
    row.replaceWith(...next);
    next[0].querySelector("summary, a").focus();
  });
  return [...drawn, row];
}

function whenFirstOpened(details, fill) {
  let filled = false;
  const fillOnce = () => {
    if (details.open && !filled) details.append(fill());
    filled ||= details.open;
  };
  details.addEventListener("toggle", fillOnce);
  fillOnce();
  return details;
}
