
// One report's account of one scenario. html.py writes the tuples that are read here.

const isCalm = (step) => step.status === "passed" || step.status === "skipped";

function courseOf(scenario, report) {
  const [, course, duration, ...times] = report.results.get(scenario);
  const [steps, place, deviations, baseContextAdded, level, harm, cause] = shared[course];
  const observation = (position) => {
    const [kind, text, extras, sequence, eventKind] = shared[position];
    return { kind, text, extras, sequence, eventKind, time: kind === "asked" ? null : times.shift() };
  };
  const step = (position) => {
    const [written, status, message, observations] = shared[position];
    const [keyword, text, table, docstring] = shared[written];
    return { keyword, text, table, docstring, status, message: shared[message], seen: observations.map(observation) };
  };
  return { steps: steps.map(step), place: shared[place], deviations, baseContextAdded, level, harm, cause, duration };
}

function drawScenario(scenario, report, place) {
  const state = stateOf(scenario, report);
  const warning = !isVerified(report) && make("p", {}, "This report: ", mark(report.status));
  if (!report.results.has(scenario)) return styled("div", "detail", warning, make("p", {}, mark(state)));
  const course = courseOf(scenario, report);
  // A step that lacked its flag is FAILED in the stream, but it is nobody's failure.
  const failure = state.slug === "not-tested" ? state : stateNamed("failed");
  return styled(
    "div",
    "detail",
    warning,
    course.deviations.map((n) => styled("p", "note", make("b", {}, "Known deviation: "), report.deviations[n])),
    course.baseContextAdded && styled("p", "note", "It meant to ask without a context, but a base context was added."),
    styled("ol", "steps", course.steps.filter(isWorthShowing).map((step) => drawStep(step, failure))),
    drawTimeline(course.steps.flatMap((step) => step.seen.filter(isEvent))),
    drawFacts(scenario, course, place),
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

function drawFacts(scenario, course, place) {
  const facts = [
    ["Link", make("a", { href: address(place), className: "permalink" }, scenario.id)],
    ["Cause", course.cause],
    ["Harm", course.harm],
    ["Level", course.level],
    ["Needs", scenario.tags.join(" ")],
    ["Spec", scenario.requirements.join(", ")],
    ["Quality", scenario.quality],
    ["Source", course.place],
    ["Took", duration(course.duration)],
  ];
  const given = facts.filter(([, value]) => value);
  return styled("dl", "facts", given.map(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}
