
// The results of one report: groups that open to scenarios, with search and filters.

// The most scenarios that one action lists.
const MAX_LISTED = 300;

class ReportView {
  constructor(report) {
    this.report = report;
    this.element = document.getElementById(`report-${report.column}`);
    this.title = `${report.label}: conformance report (${report.status.word})`;
    // On a phone the cards come first, and must not push the results out of sight.
    if (matchMedia("(max-width: 60rem)").matches) for (const card of this.all(".card")) card.open = false;
    if (!report.hasResults) return;
    [this.search] = this.all("[name=search]");
    [this.grouping] = this.all("[name=grouping]");
    this.filters = this.all(".tally button");
    this.search.addEventListener("input", () => this.draw());
    this.grouping.addEventListener("change", () => this.draw());
    for (const filter of this.filters) {
      filter.addEventListener("click", () => {
        filter.setAttribute("aria-pressed", !isPressed(filter));
        this.draw();
      });
    }
    this.draw();
  }

  all(selector) {
    return [...this.element.querySelectorAll(selector)];
  }

  go(scenario) {
    if (!this.report.results.has(scenario)) return false;
    this.search.value = "";
    for (const filter of this.filters) filter.setAttribute("aria-pressed", false);
    this.draw(scenario);
    const [summary] = this.all(".scenario[open] > summary");
    summary.focus({ preventScroll: true });
    summary.scrollIntoView();
    return true;
  }

  draw(target) {
    const { report } = this;
    const wanted = this.filters.filter(isPressed).map((filter) => filter.value);
    const matches = searchFor(this.search.value);
    const shown = new Set(
      [...report.results.keys()]
        .filter((scenario) => !wanted.length || wanted.includes(stateOf(scenario, report).slug))
        .filter((scenario) => matches(scenario, () => courseOf(scenario, report).steps.map((step) => step.message))),
    );
    const filtered = shown.size < report.results.size;
    const all = this.grouping.value === "capability" ? this.byCapability() : this.byRequirement();
    const home = all.find((group) => group.scenarios.includes(target));
    let room = MAX_LISTED;
    const drawn = all.map((group) => {
      const members = group.scenarios.filter((scenario) => shown.has(scenario));
      if (!members.length) return null;
      if (group === home) return this.drawGroup(group, members, { open: true, target });
      // A group that opens for its failures does not bury the next one under its passes.
      const urgent = members.filter((scenario) => rankOf(scenario, report) < PASSED_RANK).length;
      const first = !filtered && group.state.slug === "failed" ? urgent : 0;
      const open = (filtered || first > 0) && (room -= first || members.length) >= 0;
      return this.drawGroup(group, members, { open, first });
    });
    this.all(".groups")[0].replaceChildren(make("div", {}, drawn));
    const total = counted(report.results.size, "scenario");
    this.all(".count")[0].textContent = filtered ? `${shown.size} of ${total} match.` : `${total}.`;
  }

  byCapability() {
    const own = (group) => group.scenarios.filter((scenario) => this.report.results.has(scenario));
    return groups.map((group) => ({ ...group, ...cellOf(group, this.report), scenarios: own(group) }));
  }

  byRequirement() {
    const members = new Map();
    for (const scenario of this.report.results.keys()) {
      const names = scenario.requirements.map((number) => `Requirement ${number}`);
      for (const name of new Set(names.length ? names : [scenario.quality ? "Quality" : "No requirement cited"])) {
        if (!members.has(name)) members.set(name, []);
        members.get(name).push(scenario);
      }
    }
    const cited = (name) => name.startsWith("Requirement");
    const order = (a, b) => cited(b) - cited(a) || a.localeCompare(b, "en", { numeric: true });
    return [...members.keys()].sort(order).map((name) => {
      const found = members.get(name).map((scenario) => stateOf(scenario, this.report));
      const present = states.filter((state) => found.includes(state));
      const phrase = (state, n) => `${n} ${state.slug === "known-deviation" ? "failed as known" : state.word}`;
      const phrases = present.map((state) => phrase(state, found.filter((each) => each === state).length));
      return { name, scenarios: members.get(name), state: present[0], phrases };
    });
  }

  drawGroup({ name, meaning, state, phrases: [lead, ...others] }, members, { open, first, target }) {
    const summary = make(
      "summary",
      {},
      styled("span", "name", make("h3", {}, name), meaning && make("small", {}, meaning)),
      styled("span", "verdict", mark(state, lead), others.map((phrase) => make("small", {}, phrase))),
    );
    const list = () => {
      members.sort((a, b) => rankOf(a, this.report) - rankOf(b, this.report));
      const batches = { first: Math.max(first || MAX_LISTED, members.indexOf(target) + 1), further: MAX_LISTED };
      return make("div", {}, inBatches(members, (scenario) => this.drawRow(scenario, scenario === target), batches));
    };
    return whenFirstOpened(make("details", { className: "group", open }, summary), list);
  }

  drawRow(scenario, open) {
    const { report } = this;
    const summary = make("summary", {}, styled("span", "name", titleOf(scenario)), mark(stateOf(scenario, report)));
    const place = { ...(reports.length > 1 && { report: report.label }), scenario: scenario.key };
    const details = make("details", { className: "scenario", open }, summary);
    return whenFirstOpened(details, () => drawScenario(scenario, report, place));
  }
}

const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
