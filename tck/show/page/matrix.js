
// Capabilities by report. A capability opens to its scenarios, and a scenario to each report's account of it.

const PHONE = matchMedia("(max-width: 48rem)");
// With more reports than this, a cell keeps only its mark.
const maxWordyColumns = () => (PHONE.matches ? 2 : 12);
// With more than this, the table takes the whole window.
const MAX_NARROW_COLUMNS = 5;
// About the most cells that one action adds to the table.
const MAX_CELLS = 2000;
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

class MatrixView {
  constructor() {
    this.element = document.getElementById("matrix");
    this.title = document.title;
    this.table = this.one("table");
    this.dialog = this.one("dialog");
    this.one(".tools").addEventListener("input", () => this.draw());
    this.table.addEventListener("keydown", moveFocus);
    this.one("[name=close]").addEventListener("click", () => this.dialog.close());
    this.one("[name=of]").addEventListener("change", ({ target }) => {
      location.replace(address({ scenario: this.scenario.key, of: reports[target.value].label }));
    });
    this.dialog.addEventListener("click", ({ target }) => target === this.dialog && this.dialog.close());
    this.dialog.addEventListener("close", () => {
      if (!this.element.hidden && !this.dialog.open) history.replaceState(null, "", "#");
    });
    PHONE.addEventListener("change", () => this.draw());
    addEventListener("resize", () => this.fit());
    this.draw();
  }

  one(selector) {
    return this.element.querySelector(selector);
  }

  // A table that fits scrolls with the page. A wider one scrolls in its own box, so that its headers stay in sight.
  fit() {
    const scrolls = this.table.offsetWidth > this.element.clientWidth;
    this.one(".sheet").classList.toggle("scrolls", scrolls);
    this.one(".sideways").hidden = !scrolls;
  }

  go(scenario, chosen) {
    this.fit();
    if (!scenario) {
      this.dialog.close();
      return false;
    }
    const report = chosen ?? reports.reduce((a, b) => (rankOf(scenario, b) < rankOf(scenario, a) ? b : a));
    const option = (each) => {
      const text = `${each.label}: ${stateOf(scenario, each).word}${isVerified(each) ? "" : ` [${each.status.word}]`}`;
      return make("option", { value: each.column, selected: each === report }, text);
    };
    this.scenario = scenario;
    this.one("#opened-title").replaceChildren(make("span", {}, titleOf(scenario)));
    this.one("[name=of]").replaceChildren(...reports.map(option));
    this.one(".opened").replaceChildren(
      styled(
        "div",
        `is-${report.status.slug}`,
        styled(
          "p",
          "outcome",
          mark(stateOf(scenario, report)),
          make("a", { href: address({ report: report.label, scenario: scenario.key }) }, "Open the whole report"),
        ),
        drawScenario(scenario, report, { scenario: scenario.key, of: report.label }),
      ),
    );
    if (!this.dialog.open) this.dialog.showModal();
    return true;
  }

  pickedReports() {
    const wishes = this.one("[name=reports]").value.toLowerCase().split(",").map((wish) => wish.trim()).filter(Boolean);
    const about = (r) => `${r.label} ${r.provider} ${r.about} ${r.suite} ${r.status.word}`.toLowerCase();
    return reports.filter((report) => !wishes.length || wishes.some((wish) => about(report).includes(wish)));
  }

  draw() {
    const columns = this.pickedReports();
    const compared = columns.filter((report) => report.hasResults);
    const differs = (scenario) => compared.some((r) => stateOf(scenario, r) !== stateOf(scenario, compared[0]));
    const onlyDifferences = this.one("[name=differences]").checked;
    const query = this.one("[name=search]").value.trim();
    const matches = searchFor(query);
    const shown = new Set(scenarios.filter((scenario) => matches(scenario) && (!onlyDifferences || differs(scenario))));
    let room = MAX_CELLS;
    this.dense = columns.length > maxWordyColumns();
    const bodies = groups.map((group) => {
      const members = group.scenarios.filter((scenario) => shown.has(scenario));
      const open = Boolean(query || onlyDifferences) && room > 0;
      room -= members.length * columns.length;
      return members.length > 0 && this.drawGroup(group, members, columns, open);
    });
    const corner = make("th", { scope: "col" }, "Capability");
    this.table.classList.toggle("dense", this.dense);
    this.element.classList.toggle("wide", columns.length > MAX_NARROW_COLUMNS);
    const head = make("thead", {}, make("tr", {}, corner, columns.map(drawHead)));
    this.table.replaceChildren(head, drawLeads(columns, this.dense), ...bodies.filter(Boolean));
    const some = (number, all, noun) => (number < all ? `${number} of ` : "") + counted(all, noun);
    this.one("[role=status]").textContent =
      `${some(shown.size, scenarios.length, "scenario")} in ${some(columns.length, reports.length, "report")}. ` +
      (shown.size ? "Open a capability to see its scenarios." : "Nothing matches.");
    this.fit();
  }

  drawGroup(group, members, columns, open) {
    const button = make("button", { type: "button" }, make("b", {}, group.name), make("small", {}, group.meaning));
    const cells = columns.map((report) => {
      const { state, phrases } = cellOf(group, report);
      const [lead, ...others] = phrases;
      const wordy = () => [mark(state, lead), others.map((phrase) => make("small", {}, phrase))];
      return drawCell(report, state, phrases.join(", "), this.dense ? sign(state, phrases.join(", ")) : wordy());
    });
    const head = styled("tr", "capability", make("th", { scope: "row" }, button), cells);
    const body = make("tbody", {}, head);
    const setOpen = (value) => {
      open = value;
      button.setAttribute("aria-expanded", open);
      while (head.nextSibling) head.nextSibling.remove();
      if (open) body.append(...this.drawScenarios(members, columns));
    };
    head.addEventListener("click", () => {
      setOpen(!open);
      this.fit();
    });
    setOpen(open);
    return body;
  }

  // What went wrong anywhere comes first.
  drawScenarios(members, columns) {
    const worst = (scenario) => Math.min(PASSED_RANK, ...columns.map((report) => rankOf(scenario, report)));
    const ranks = new Map(members.map((scenario) => [scenario, worst(scenario)]));
    const sorted = [...members].sort((a, b) => ranks.get(a) - ranks.get(b));
    const size = Math.ceil(MAX_CELLS / (columns.length || 1));
    const wrap = (button) => make("tr", {}, make("th", {}, button));
    return inBatches(sorted, (scenario) => this.drawRow(scenario, columns), { first: size, further: size, wrap });
  }

  drawRow(scenario, columns) {
    const cells = columns.map((report) => {
      const state = stateOf(scenario, report);
      // One stop a row for the Tab key. The arrow keys reach the cells.
      const properties = { href: address({ scenario: scenario.key, of: report.label }), tabIndex: -1 };
      return drawCell(report, state, state.word, make("a", properties, this.dense ? sign(state) : mark(state)));
    });
    const link = make("a", { href: address({ scenario: scenario.key }) }, titleOf(scenario));
    return styled("tr", "question", make("th", { scope: "row" }, link), cells);
  }
}

function drawHead(report) {
  const link = make("a", { href: address({ report: report.label }) }, report.label);
  const lines = [make("small", {}, report.about), styled("small", "suite", `suite ${report.suite}`)];
  const title = `${report.label}: ${report.status.word}, suite ${report.suite}`;
  const properties = { scope: "col", className: `is-${report.status.slug}`, title };
  return make("th", properties, make("div", {}, link, lines, mark(report.status)));
}

// What each report comes to, above its capabilities.
function drawLeads(columns, dense) {
  const cell = (report, { text, tone }) => {
    const link = make("a", { href: address({ report: report.label }), className: `tone-${tone}` }, text);
    return make("td", { className: `is-${report.status.slug}`, title: `${report.label}: ${text}` }, dense ? make("div", {}, link) : link);
  };
  const row = (name, n) => make("tr", {}, make("th", { scope: "row" }, make("b", {}, name)), columns.map((r) => cell(r, r.lead[n])));
  return styled("tbody", "leads", ["MUSTs", "Failures"].map(row));
}

function drawCell(report, state, text, content) {
  const title = `${report.label}: ${text}${isVerified(report) ? "" : ` [${report.status.word}]`}`;
  return make("td", { className: `in-${state.slug} is-${report.status.slug}`, title }, content);
}

function moveFocus(event) {
  if (!(event.key in ARROWS) || event.altKey || event.ctrlKey || event.metaKey) return;
  const [down, right] = ARROWS[event.key];
  const cell = event.target.closest("td, th");
  const { rows } = event.currentTarget;
  let [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
  for (let next; (next = rows[(row += down)]?.cells[(column += right)]); ) {
    const control = next.querySelector("a, button");
    if (!control) continue;
    event.preventDefault();
    return control.focus();
  }
}
