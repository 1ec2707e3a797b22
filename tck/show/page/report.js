
// One report: its causes, and groups that open to scenarios, with search and filters.

// The most scenarios that one action lists.
const MAX_LISTED = 300;

class ReportView {
  constructor(report) {
    this.report = report;
    this.element = document.getElementById(`report-${report.column}`);
    this.title = `${report.label}: conformance report (${report.status.word})`;
    this.lists = new Map();
    if (!report.hasResults) return;
    bindControls(this.element);
    for (const button of this.all(".tally button")) {
      button.onclick = () => {
        const pressed = place.getAll("state").includes(button.value);
        refilter({ state: [...without("state", button.value), !pressed && button.value] });
      };
    }
  }

  all(selector) {
    return [...this.element.querySelectorAll(selector)];
  }

  listOf(key) {
    return this.lists.get(key);
  }

  draw() {
    // On a phone the cards come first, and must not push the results out of sight.
    const hasRoom = !matchMedia("(max-width: 60rem)").matches;
    for (const card of this.all(".card")) bindDetails(card, card.querySelector("h2").firstChild.data.trim(), hasRoom);
    if (!this.report.hasResults) return;
    const focused = [...this.lists].find(([, details]) => details.firstElementChild === document.activeElement);
    this.lists.clear();
    syncControls(this.element);
    this.drawCauses();
    this.drawResults();
    if (focused) this.listOf(focused[0])?.firstElementChild.focus({ preventScroll: true });
  }

  drawCauses() {
    const { causes, results, deviations } = this.report;
    for (const [n, details] of this.all(".causes li > details").entries()) {
      const key = `cause-${n + 1}`;
      this.lists.set(key, bindDetails(details, key, false));
      const members = details.open ? [...results.keys()].filter((each) => results.get(each).cause === causes[n]) : [];
      const known = new Set(members.flatMap((scenario) => results.get(scenario).deviations));
      const notes = [...known].map((each) => styled("p", "note", make("b", {}, "Known deviation: "), deviations[each]));
      details.lastElementChild.replaceChildren(...notes, ...this.drawRows(key, members));
    }
  }

  drawResults() {
    const { report } = this;
    const { selected, filter } = selection([report]);
    const wanted = this.drawTally(selected);
    const shown = new Set(selected.filter((each) => !wanted.length || wanted.includes(stateOf(each, report).slug)));
    const byRequirement = place.get("group") === "requirement";
    let [room, rows] = [MAX_LISTED, 0];
    const drawn = (byRequirement ? this.byRequirement() : groups).map((group) => {
      const members = group.scenarios.filter((scenario) => shown.has(scenario) && isIn(group, scenario, report));
      rows += members.length;
      const opens = (filter !== "" || wanted.length > 0) && (room -= members.length) >= 0;
      return members.length > 0 && this.drawGroup(group, members, opens);
    });
    this.all(".groups")[0].replaceChildren(make("div", {}, drawn));
    const why = byRequirement ? "cites several requirements" : "needs several capabilities";
    this.all(".count")[0].textContent = countLine(shown.size, report.results.size, rows, why);
  }

  // Sets each button to the number of scenarios that it would list. Returns the pressed states.
  drawTally(selected) {
    const wanted = [];
    for (const button of this.all(".tally button")) {
      const number = selected.filter((scenario) => stateOf(scenario, this.report).slug === button.value).length;
      const pressed = place.getAll("state").includes(button.value);
      button.firstElementChild.textContent = number;
      button.setAttribute("aria-pressed", pressed);
      button.hidden = !number && !pressed;
      if (pressed) wanted.push(button.value);
    }
    return wanted;
  }

  byRequirement() {
    const found = new Map();
    const groupOf = (name, meaning) => found.get(name) ?? found.set(name, { name, meaning, scenarios: [] }).get(name);
    const requirement = (number) => groupOf(`Requirement ${number}`, requirementText(number));
    for (const [scenario, { harm, contradicts }] of this.report.results) {
      // A failure is listed only under the requirements that it contradicts.
      const cited = [...new Set(harm ? contradicts : scenario.requirements)];
      for (const number of cited) requirement(number).scenarios.push(scenario);
      if (harm && !scenario.quality) {
        for (const number of scenario.requirements) if (!cited.includes(number)) requirement(number).hasOtherFailures = true;
      }
      if (cited.length) continue;
      const other = scenario.requirements.length ? ["Other failures", "They contradict no requirement that their scenario cites."] : ["No requirement cited", ""];
      groupOf(...(scenario.quality ? ["Quality", levels.quality] : other)).scenarios.push(scenario);
    }
    const isCited = ({ name }) => name.startsWith("Requirement");
    return [...found.values()].sort((a, b) => isCited(b) - isCited(a) || a.name.localeCompare(b.name, "en", { numeric: true }));
  }

  drawGroup(group, members, opens) {
    const { state, harm, phrases: [lead, ...others] } = summarise(members, this.report, group);
    const summary = make(
      "summary",
      {},
      styled("span", "name", make("h3", {}, group.label ?? group.name), small(group.meaning)),
      styled("span", "verdict", mark(state, lead), harmTag(harm), others.map(small)),
    );
    const details = bindDetails(styled("details", "group", summary), group.name, opens);
    if (details.open) details.append(...this.drawRows(group.name, members));
    this.lists.set(group.name, details);
    return details;
  }

  drawRows(key, members) {
    const { report } = this;
    const drawRow = (scenario) => {
      const { state, level, harm } = report.results.get(scenario);
      const name = styled("span", "name", titleOf(scenario), " ", levelTag(level));
      return scenarioLink(scenario, report, { className: "scenario title" }, name, styled("span", "verdict", mark(state), harmTag(harm)));
    };
    return inBatches(key, members.sort((a, b) => concern(a, report) - concern(b, report)), MAX_LISTED, drawRow);
  }
}
