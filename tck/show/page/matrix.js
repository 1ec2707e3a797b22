
// Capabilities by report. A capability opens to its scenarios, and a scenario to each report's result.

// With more reports than have room for words, a cell keeps its sign, a figure and the harm.
const maxWordyColumns = () => Math.max(2, Math.floor((innerWidth - 330) / 135));
// About the most cells that one action adds to the table.
const MAX_CELLS = 1000;
// With more reports than this, a cell has only its colour and its label until it is scrolled near.
const MAX_EAGER_COLUMNS = 40;
const [MIN_COLUMN_WIDTH, SPARE_COLUMNS] = [44, 3];
// A longer name may take several lines.
const MAX_UNBROKEN_NAME = 40;

class MatrixView {
  constructor() {
    this.element = document.getElementById("matrix");
    this.title = document.title;
    this.sheet = this.one(".sheet");
    this.table = this.one(".sheet > table");
    this.boxes = [...this.element.querySelectorAll("[name=pick]")];
    this.overview = new Overview(this.one(".overview"));
    this.bodies = new Map();
    this.unfilled = new WeakMap();
    bindControls(this.element);
    this.bindPicker();
    this.table.addEventListener("keydown", (event) => this.moveFocus(event));
    this.table.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && this.reveal(target));
    this.sheet.addEventListener("scroll", () => this.fillNear(), { passive: true });
    addEventListener("scroll", () => this.keepHeadInSight(), { passive: true });
    addEventListener("resize", () => current === this && this.draw());
  }

  one(selector) {
    return this.element.querySelector(selector);
  }

  listOf(key) {
    return this.bodies.get(key).body;
  }

  bindPicker() {
    const picker = this.one(".picker");
    const pick = (wanted) => refilter({ pick: reports.filter(wanted).map((report) => report.label) });
    picker.addEventListener("input", () => pick((report) => this.boxes[report.column].checked));
    picker.querySelector("button").onclick = () => pick(() => false);
    picker.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      picker.open = false;
      picker.firstElementChild.focus();
    });
  }

  // With none picked, all in the chosen language are shown.
  picked() {
    const labels = new Set(place.getAll("pick"));
    const picked = reports.filter((report) => labels.has(report.label));
    return picked.length ? picked : reports.filter(inLanguage);
  }

  draw() {
    syncControls(this.element);
    for (const [column, box] of this.boxes.entries()) box.checked = place.getAll("pick").includes(reports[column].label);
    this.overview.draw();
    const columns = this.picked();
    this.dense = columns.length > maxWordyColumns();
    this.drawColumns(columns);
    const compared = columns.filter((report) => report.hasResults);
    const differs = (scenario) => compared.some((r) => stateOf(scenario, r) !== stateOf(scenario, compared[0]));
    const { selected, filter } = (this.selection = selection(columns));
    const shown = new Set(place.has("differences") ? selected.filter(differs) : selected);
    const known = new Set(scenarios.filter((scenario) => columns.some((report) => report.results.has(scenario))));
    let [room, rows, last] = [MAX_CELLS, 0, this.table.tBodies[0]];
    for (const group of groups) {
      const members = group.scenarios.filter((scenario) => shown.has(scenario));
      const all = group.scenarios.filter((scenario) => known.has(scenario)).length;
      const opens = (filter !== "" || place.has("differences")) && room > 0;
      room -= members.length * columns.length;
      rows += members.length;
      const body = this.drawGroup(group, members, all, columns, opens);
      if (!members.length) body.remove();
      else if (last.nextSibling !== body) last.after(body);
      if (members.length) last = body;
    }
    this.one(".picker small").textContent = someOf(columns.length, reports.length, "report");
    this.one("[role=status]").textContent = countLine(shown.size, known.size, rows, "needs several capabilities");
    this.fit();
  }

  drawColumns(columns) {
    if (this.columnsKey === (this.columnsKey = `${this.dense} ${columns.map((report) => report.column)}`)) return;
    const head = make("thead", {}, make("tr", {}, make("th", { scope: "col" }, "Report"), columns.map(drawHead)));
    this.bodies.clear();
    this.lazy = columns.length > MAX_EAGER_COLUMNS;
    this.near = [0, this.lazy ? innerWidth / MIN_COLUMN_WIDTH : columns.length];
    this.table.classList.toggle("lazy", this.lazy);
    this.table.classList.toggle("dense", this.dense);
    this.table.classList.toggle("few", columns.length <= 2);
    this.table.replaceChildren(head, drawLeads(columns, this.dense));
  }

  // A large table is slow to lay out, so only what an action changed is drawn again.
  drawGroup(group, members, all, columns, opens) {
    const { name } = group;
    if (!this.bodies.has(name)) this.bodies.set(name, { body: make("tbody", {}) });
    const drawn = this.bodies.get(name);
    const { body } = drawn;
    if (!members.length) return body;
    const isSame = drawn.members?.length === members.length && members.every((each, n) => each === drawn.members[n]);
    if (!isSame) body.replaceChildren(this.drawCapability(group, members, all, columns));
    const [head, batches] = [body.firstChild, isOpen(name, opens) ? batchesOf(name) : 0];
    head.onclick = () => toggle(name, opens);
    head.querySelector("button").setAttribute("aria-expanded", batches > 0);
    const { filter } = this.selection;
    if (!isSame || batches !== drawn.batches || filter !== drawn.filter) {
      while (head.nextSibling) head.nextSibling.remove();
      if (batches) body.append(...this.drawScenarios(name, members, columns));
    }
    Object.assign(drawn, { members, batches, filter });
    return body;
  }

  drawCapability(group, members, all, columns) {
    const counts = columns.map((report) => members.filter((each) => isIn(group, each, report)).length);
    const mostOf = (isClientSide) => Math.max(0, ...counts.filter((_, n) => columns[n].isClientSide === isClientSide));
    const mosts = [mostOf(false), mostOf(true)];
    const cells = columns.map((report, n) => {
      const { state, phrases, harm, failures, figure } = summarise(members, report, group, mosts[Number(report.isClientSide)]);
      const [lead, ...others] = [...phrases, ...whyAbsent(state, report)];
      const text = [lead, ...others, ...(harm ? [`worst harm ${harm}`] : [])].join(", ");
      const brief = () => [sign(state, text), failures > 0 && `${failures}`, harmTag(harm), small(figure)];
      const wordy = () => [mark(state, lead), harmTag(harm), others.map(small)];
      return this.drawCell(n, report, state, text, this.dense ? brief : wordy);
    });
    const size = styled("small", "size", someOf(members.length, all, "scenario"));
    const button = make("button", { type: "button" }, make("b", {}, group.label), size, styled("small", "meaning", group.meaning));
    return styled("tr", "capability", make("th", { scope: "row", title: group.meaning }, button), cells);
  }

  // Sorted by harm. A title opens the worst of the reports that match the filter.
  drawScenarios(key, members, columns) {
    const rows = members.map((scenario) => ({ scenario, worst: worstOf(scenario, this.selection.matching(scenario)) }));
    rows.sort((a, b) => concern(a.scenario, a.worst) - concern(b.scenario, b.worst));
    const wrap = (button) => make("tr", {}, make("th", {}, button));
    return inBatches(key, rows, Math.ceil(MAX_CELLS / columns.length), (row) => this.drawRow(row, columns), wrap);
  }

  drawRow({ scenario, worst }, columns) {
    const cells = columns.map((report, n) => {
      const [state, harm] = [stateOf(scenario, report), report.results.get(scenario)?.harm];
      const why = whyAbsent(state, report);
      const text = [state.word, ...why].join(", ");
      const content = () => (this.dense ? [sign(state, text), harmTag(harm)] : [mark(state), harmTag(harm), why.map(small)]);
      // One stop a row for the Tab key. The arrow keys reach the cells.
      return this.drawCell(n, report, state, text, () => scenarioLink(scenario, report, { tabIndex: -1 }, content()));
    });
    const level = LEVELS.find((each) => columns.some((report) => report.results.get(scenario)?.level === each));
    const link = scenarioLink(scenario, worst, { className: "title" }, titleOf(scenario), " ", levelTag(level));
    return styled("tr", "question", make("th", { scope: "row" }, link), cells);
  }

  drawCell(column, report, state, text, content) {
    const title = `${report.label}: ${text}${isVerified(report) ? "" : ` [${report.status.word}]`}`;
    const isNear = this.near[0] <= column && column <= this.near[1];
    const cell = make("td", { className: `in-${state.slug} is-${report.status.slug}`, title }, isNear && content());
    if (this.dense) cell.ariaLabel = text;
    if (!isNear) this.unfilled.set(cell, content);
    return cell;
  }

  fill(cell) {
    const content = this.unfilled.get(cell);
    if (this.unfilled.delete(cell)) cell.append(...make("td", {}, content()).childNodes);
    return cell;
  }

  fillNear() {
    if (!this.lazy) return;
    const [, ...heads] = this.table.tHead.rows[0].cells;
    const columnAt = (x) => heads.findLastIndex((head) => head.offsetLeft <= x);
    const { scrollLeft, clientWidth } = this.sheet;
    this.near = [Math.max(0, columnAt(scrollLeft) - SPARE_COLUMNS), columnAt(scrollLeft + clientWidth) + SPARE_COLUMNS];
    for (const { cells } of this.table.rows) for (let n = this.near[0]; n <= this.near[1]; n++) this.fill(cells[n + 1]);
  }

  // A table that fits scrolls with the page. A wider one scrolls in its own box, so that its headers stay in sight.
  fit() {
    const scrolls = this.table.offsetWidth > this.element.clientWidth;
    this.sheet.classList.toggle("scrolls", scrolls);
    this.one(".sideways").hidden = !scrolls;
    this.fillNear();
    this.keepHeadInSight();
  }

  // The head sticks to its box, so it has to be lowered by as much as the page has scrolled the box away.
  keepHeadInSight() {
    if (current !== this) return;
    const hidden = this.sheet.classList.contains("scrolls") ? -this.sheet.getBoundingClientRect().top : 0;
    this.table.tHead.style.top = `${Math.max(0, Math.floor(hidden - this.sheet.clientTop))}px`;
  }

  moveFocus(event) {
    if (!(event.key in ARROWS) || event.altKey || event.ctrlKey || event.metaKey) return;
    const [down, right] = ARROWS[event.key];
    const cell = event.target.closest("td, th");
    const { rows } = this.table;
    let [row, column] = [cell.parentElement.rowIndex, cell.cellIndex];
    // The row of a button that shows more has only one cell.
    while (rows[(row += down)] && (down || rows[row].cells[(column += right)])) {
      const control = this.fill(rows[row].cells[column])?.querySelector("a, button");
      if (!control) continue;
      event.preventDefault();
      control.focus({ preventScroll: true });
      return this.reveal(control);
    }
  }

  // A browser treats an element under a sticky heading as visible.
  reveal(control) {
    const cell = control.closest("td, th");
    const box = (element) => element.getBoundingClientRect();
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (cell.cellIndex) this.sheet.scrollBy(Math.min(0, box(cell).left - box(cell.parentElement.cells[0]).right), 0);
    for (const scroller of cell.closest("thead") ? [] : [this.sheet, window]) {
      this.keepHeadInSight();
      scroller.scrollBy(0, Math.min(0, Math.floor(box(cell).top - box(this.table.tHead).bottom)));
    }
    this.keepHeadInSight();
  }
}

const whyAbsent = (state, report) => (state === NOT_IN_SUITE ? [`it ran suite ${report.suite}`] : []);

// One stop for the Tab key. The arrow keys reach the other reports.
function drawHead(report, position) {
  const className = report.label.length > MAX_UNBROKEN_NAME ? "long" : "";
  const link = make("a", { href: address({ report: report.label }), className, tabIndex: position ? -1 : 0 }, report.label);
  const title = `${report.provider}, on ${report.backend}. Suite ${report.suite}, ${report.status.word}`;
  const properties = { scope: "col", className: `is-${report.status.slug}`, title };
  return make("th", properties, make("div", {}, link, !isVerified(report) && mark(report.status)));
}

// The summary rows above the capabilities, such as each report's situations and backend.
function drawLeads(columns, dense) {
  const row = (name, content) => {
    const cells = columns.map((report) => styled("td", `is-${report.status.slug}`, content(report)));
    return make("tr", {}, make("th", { scope: "row" }, name), cells);
  };
  const standing = ({ text, tone, share, figure }) => [styled("b", `tone-${tone}`, text), small(dense ? figure : share)];
  const prose = (text) => styled("div", "prose", text);
  const rows = [
    ...Object.values(situations).map(({ label }, n) => row(label, (report) => standing(report.standings[n]))),
    !dense && row("MUSTs", (report) => standing(report.standings.at(-1))),
    !dense && row("Provider", (report) => prose(report.provider)),
    row("Backend", (report) => prose(report.backend)),
    new Set(columns.map((report) => report.suite)).size > 1 && row("Suite", (report) => prose(report.suite)),
  ];
  return styled("tbody", "leads", rows);
}
