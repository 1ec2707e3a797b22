
// The table at the top of the matrix: it sorts the reports, and filters them by language.

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const inLanguage = (report) => !reports.some(({ language }) => language === place.get("language")) || report.language === place.get("language");

class Overview {
  constructor(table) {
    this.table = table;
    this.rows = [...table.tBodies[0].rows];
    this.heads = [...table.tHead.rows[0].cells];
    for (const { firstElementChild: button } of this.heads) {
      button.onclick = () => adjust({ sort: place.get("sort") === button.value ? `-${button.value}` : button.value });
    }
    // The table is one stop for the Tab key, so that what follows it is near. The arrow keys move within it.
    this.controls = [...table.querySelectorAll("a, button")];
    table.addEventListener("focusin", ({ target }) => this.makeStop(target));
    table.addEventListener("keydown", (event) => this.moveFocus(event));
  }

  draw() {
    const sort = place.get("sort") ?? "";
    if (this.drawn === (this.drawn = `${sort} ${place.get("language")}`)) return;
    const column = this.heads.findIndex((head) => head.firstElementChild.value === sort.replace(/^-/, ""));
    const direction = sort.startsWith("-") ? -1 : 1;
    const keyOf = (row) => row.cells[column]?.dataset.key ?? "";
    // The rows are written safest first, and a tie keeps that order.
    const sorted = this.rows.toSorted((a, b) => direction * keyOf(a).localeCompare(keyOf(b), "en", { numeric: true }));
    for (const row of sorted) row.hidden = !inLanguage(reports[row.dataset.column]);
    for (const [n, head] of this.heads.entries()) head.ariaSort = n !== column ? null : direction > 0 ? "ascending" : "descending";
    this.table.tBodies[0].replaceChildren(...sorted);
    if (!this.table.contains(document.activeElement)) this.makeStop(this.controls[0]);
  }

  makeStop(control) {
    for (const each of this.controls) each.tabIndex = each === control ? 0 : -1;
  }

  moveFocus(event) {
    if (!(event.key in ARROWS) || event.altKey || event.ctrlKey || event.metaKey) return;
    const [down, right] = ARROWS[event.key];
    const controlsOf = (row) => [...(row?.querySelectorAll("a, button") ?? [])];
    const rows = [...this.table.rows].filter((row) => !row.hidden);
    const row = event.target.closest("tr");
    const next = controlsOf(rows[rows.indexOf(row) + down])[down ? 0 : controlsOf(row).indexOf(event.target) + right];
    if (!next) return;
    event.preventDefault();
    next.focus();
  }
}
