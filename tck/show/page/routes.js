
// The address decides what is shown: #scenario=ID, #report=NAME, both, or #scenario=ID&of=NAME over the matrix.

const matrix = reports.length > 1 ? new MatrixView() : null;
const reportViews = new Map();
let current = null;

function viewOf(report) {
  if (!reportViews.has(report)) reportViews.set(report, new ReportView(report));
  return reportViews.get(report);
}

function route() {
  // An id may hold a plus sign, and someone may paste one in as it is.
  const place = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const named = (name) => reports.find((report) => report.label === place.get(name));
  const scenario = scenarios.find(({ key }) => key === place.get("scenario"));
  const report = matrix ? named("report") : reports[0];
  const [previous, view] = [current, report ? viewOf(report) : matrix];
  current = view;
  if (view !== previous) {
    for (const article of document.querySelectorAll("main > article")) article.hidden = article !== view.element;
    document.body.className = "ready";
    matrix?.dialog.close();
    document.title = view.title;
  }
  const found = view.go(scenario, named("of"));
  if (!found && previous && view !== previous) view.element.querySelector("h1").focus();
  const lost = (place.has("scenario") && !found) || (matrix && place.has("report") && !report);
  document.getElementById("lost").hidden = !lost;
}

addEventListener("hashchange", route);
route();
