
// The dialog with one report's result for one scenario. html.py writes the tuples that are read here.

const isCalm = (step) => step.status === "passed" || step.status === "skipped";

class ScenarioDialog {
  constructor(dismiss) {
    this.element = document.querySelector("dialog");
    this.one("[name=close]").onclick = dismiss;
    this.one("[name=of]").onchange = ({ target }) => adjust({ of: reports[target.value].label });
    // The second click of a double click on a link lands on whatever the dialog has at that place.
    const ignoreSecondClick = (event) => {
      if (event.detail < 2) return;
      event.preventDefault();
      event.stopPropagation();
    };
    this.element.addEventListener("click", ignoreSecondClick, { capture: true });
    this.element.addEventListener("click", ({ target }) => target === this.element && dismiss());
    // It stays open until the history has gone back. Otherwise going back could undo a quick next click.
    this.element.addEventListener("cancel", (event) => {
      event.preventDefault();
      dismiss();
    });
    this.element.addEventListener("close", () => this.scenario && !this.element.open && dismiss());
  }

  one(selector) {
    return this.element.querySelector(selector);
  }

  // `others` are the reports to choose from, over a matrix.
  open(scenario, report, others) {
    const option = (each) => {
      const text = `${each.label}: ${stateOf(scenario, each).word}${isVerified(each) ? "" : ` [${each.status.word}]`}`;
      return make("option", { value: each.column, selected: each === report }, text);
    };
    const href = address({ report: report.label });
    const outcome = styled("p", "outcome", mark(stateOf(scenario, report)), others.length > 0 && make("a", { href }, "Open the whole report"));
    this.scenario = scenario;
    this.one("#opened-title").replaceChildren(make("span", {}, titleOf(scenario)));
    this.one("label").hidden = !others.length;
    this.one("[name=of]").replaceChildren(...[...new Set([...others, report])].map(option));
    this.one(".opened").replaceChildren(styled("div", `is-${report.status.slug}`, outcome, drawScenario(scenario, report)));
    if (!this.element.open) this.element.showModal();
  }

  close() {
    const { scenario } = this;
    this.scenario = null;
    this.element.close();
    // After a reload the browser no longer knows which link opened it.
    if (!scenario || current.element.contains(document.activeElement)) return;
    const links = [...current.element.querySelectorAll("a.title")];
    links.find((link) => readAddress(link.hash).get("scenario") === scenario.key)?.focus({ preventScroll: true });
  }
}

function courseOf(result) {
  const [, , , duration, ...times] = result.tuple;
  const observation = (position) => {
    const [kind, text, extras, sequence, eventKind] = shared[position];
    return { kind, text, extras, sequence, eventKind, time: kind === "asked" ? null : times.shift() };
  };
  const step = (position) => {
    const [written, status, message, observations] = shared[position];
    const [keyword, text, table, docstring] = shared[written];
    return { keyword, text, table, docstring, status, message: shared[message], seen: observations.map(observation) };
  };
  return { ...result, steps: result.steps.map(step), source: shared[result.source], duration };
}

function drawAbsence(scenario, report) {
  if (!report.hasResults) return make("p", {}, NO_RESULTS.meaning);
  const asked = reports.filter((each) => each.results.has(scenario));
  const suites = [...new Set(asked.map((each) => each.suite))].join(", ");
  const namesake = [...report.results.keys()].find(({ id }) => id === scenario.id);
  return [
    make("p", {}, `${report.label} ran suite ${report.suite}, and was not asked this. That is neither a pass nor a failure.`),
    make("p", {}, `The scenario comes from suite ${suites}, in ${someOf(asked.length, reports.length, "report")}.`),
    namesake && make("p", {}, scenarioLink(namesake, report, {}, "It was asked one with the same id and other steps or tags.")),
  ];
}

const DEVIATION_LABELS = {
  "known-deviation": "Known deviation: ",
  failed: "A known deviation names it, and does not excuse this failure: ",
  declined: "Withheld for a known deviation: ",
};

function drawScenario(scenario, report) {
  const state = stateOf(scenario, report);
  const warning = !isVerified(report) && make("p", {}, "This report: ", mark(report.status));
  if (!report.results.has(scenario)) return styled("div", "detail", warning, drawAbsence(scenario, report));
  const course = courseOf(report.results.get(scenario));
  // These are FAILED in the stream, but they prove nothing against the provider.
  const failure = ["not-tested", "unsteady"].includes(state.slug) ? state : stateNamed("failed");
  return styled(
    "div",
    "detail",
    warning,
    drawGrounds(scenario, course),
    course.deviations.map((n) => styled("p", "note", make("b", {}, DEVIATION_LABELS[state.slug]), report.deviations[n])),
    course.baseContextAdded && styled("p", "note", "It meant to ask without a context, but a base context was added."),
    course.attempts && styled("pre", "message attempts", course.attempts),
    styled("ol", "steps", course.steps.filter(isWorthShowing).map((step) => drawStep(step, failure))),
    drawTimeline(course.steps.flatMap((step) => step.seen.filter(isEvent))),
    drawFacts(scenario, report, course),
  );
}

// A hook that only gathered events has nothing to add to the timeline.
const isWorthShowing = (step) => step.keyword || step.message || !isCalm(step) || !step.seen.every(isEvent);
const isEvent = ({ kind }) => kind === "event";
const duration = (ms) => (ms < 1000 ? `${ms || "<0.1"} ms` : `${(ms / 1000).toFixed(2)} s`);

function drawStep(step, failure) {
  // A report that has one result for the whole scenario says nothing of a step.
  const isUnreported = step.status === "unknown";
  const state = isUnreported ? { slug: "unreported" } : isCalm(step) ? stateNamed(step.status) : failure;
  const unusual = !isCalm(step) && !isUnreported && step.status !== "failed";
  const row = (cells) => make("tr", {}, cells.map((cell) => make("td", {}, cell)));
  return styled(
    "li",
    `step-${state.slug}`,
    isUnreported ? make("span", {}, "·") : sign(state),
    styled(
      "div",
      "",
      make("p", {}, make("b", {}, step.keyword || "Hook"), " ", step.text, unusual && ` (${step.status})`),
      step.table && styled("div", "argument", make("table", {}, step.table.map(row))),
      step.docstring && make("pre", {}, step.docstring),
      step.seen.length > 0 && styled("dl", "seen", step.seen.map(drawObservation)),
      step.message && styled("pre", "message", step.message),
    ),
  );
}

function drawObservation({ kind, text, extras, time }) {
  const when = time !== null && make("small", {}, ` ${kind === "event" ? "at" : "in"} ${duration(time)}`);
  return [[kind, [text, when]], ...extras].map(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]);
}

function drawTimeline(events) {
  if (!events.length) return null;
  events.sort((a, b) => a.time - b.time || a.sequence - b.sequence);
  const end = events.at(-1).time || 1;
  const drawEvent = (event) => {
    const dot = styled("i", `event-${event.eventKind}`);
    dot.style.left = `${(100 * event.time) / end}%`;
    const text = make("span", {}, [event.text, ...event.extras.map((extra) => extra.join(" "))].join(", "));
    return make("li", {}, make("time", {}, duration(event.time)), styled("span", "track", dot), text);
  };
  return [make("h4", {}, "Event timeline"), styled("ol", "timeline", events.map(drawEvent))];
}

function drawGrounds(scenario, { cause, harm, level, situation }) {
  const cited = scenario.requirements.map((number) => make("div", {}, make("b", {}, number), ` ${requirementText(number)}`));
  return factList([
    ["Cause", cause?.text],
    ["Harm", harm && [harmTag(harm), " ", harms[harm]]],
    ["Situation", Object.hasOwn(situations, situation) && [make("b", {}, situation), ` It has ${situations[situation].meaning}.`]],
    ["Level", [make("b", {}, level), " ", levels[level]]],
    ["Spec", cited.length > 0 && cited],
    ["Quality", scenario.quality],
  ]);
}

function drawFacts(scenario, report, course) {
  return factList([
    ["Link", scenarioLink(scenario, report, { className: "permalink" }, scenario.id)],
    ["Needs", scenario.tags.join(" ")],
    ["Source", course.source],
    ["Took", duration(course.duration)],
  ]);
}

function factList(facts) {
  const given = facts.filter(([, value]) => value);
  return styled("dl", "facts", given.map(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}
