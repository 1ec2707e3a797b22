
// Draws the view in the address. The history gets an entry for each view, and one while a scenario is open.

const matrix = reports.length > 1 ? new MatrixView() : null;
const dialog = new ScenarioDialog(dismiss);
const reportViews = new Map();
let [current, drawn, leaving] = [null, null, false];

function viewOf(report) {
  if (!reportViews.has(report)) reportViews.set(report, new ReportView(report));
  return reportViews.get(report);
}

const reportNamed = (label) => reports.find((report) => report.label === label);
const addressOfView = () => address({ scenario: null, of: null }, place);

function route() {
  place = readAddress(location.hash);
  const report = matrix ? reportNamed(place.get("report")) : reports[0];
  const previous = current;
  current = report ? viewOf(report) : matrix;
  if (current !== previous) {
    for (const article of document.querySelectorAll("main > article")) article.hidden = article !== current.element;
    document.body.className = "ready";
    document.title = current.title;
  }
  if (drawn !== (drawn = addressOfView())) current.draw();
  if (matrix && report) current.element.querySelector(".eyebrow a").href = history.state?.matrix ?? "#";
  const scenario = scenarios.find(({ key }) => key === place.get("scenario"));
  const found = scenario && (!report || report.results.has(scenario));
  if (!found) dialog.close();
  else if (report) dialog.open(scenario, report, []);
  else dialog.open(scenario, reportNamed(place.get("of")) ?? worstOf(scenario, matrix.picked()), matrix.picked());
  if (!found && previous && current !== previous) current.element.querySelector("h1").focus({ preventScroll: true });
  const names = matrix ? ["report", "of", "pick"].flatMap((name) => place.getAll(name)) : [];
  document.getElementById("lost").hidden = (found || !place.has("scenario")) && names.every(reportNamed);
}

function arrive() {
  leaving = false;
  route();
  const [top, left, inner] = history.state?.scroll ?? [0, 0, 0];
  current.sheet?.scrollTo(left, inner);
  scrollTo(0, top);
}

function rememberScroll() {
  const scroll = [scrollY, current.sheet?.scrollLeft ?? 0, current.sheet?.scrollTop ?? 0];
  history.replaceState({ ...history.state, scroll }, "");
}

function follow(hash) {
  const target = readAddress(hash);
  const isOverView = target.has("scenario") && (!matrix || target.get("report") === place.get("report"));
  const changes = { scenario: target.get("scenario"), of: target.get("of") };
  if (isOverView && dialog.element.open) return adjust(changes);
  rememberScroll();
  if (isOverView) history.pushState({ ...history.state, isOverView }, "", address(changes, place));
  else history.pushState({ matrix: current === matrix ? addressOfView() : null }, "", hash);
  arrive();
}

// Closing a scenario goes back in the history, unless the page was loaded with it open.
function dismiss() {
  if (leaving || !place.has("scenario")) return;
  leaving = Boolean(history.state?.isOverView);
  if (leaving) history.back();
  else adjust({ scenario: null, of: null });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});

// Browsers limit how often an entry may be rewritten.
let scrolling;
const onScroll = () => {
  clearTimeout(scrolling);
  scrolling = setTimeout(rememberScroll, 150);
};
addEventListener("scroll", onScroll, { capture: true, passive: true });
history.scrollRestoration = "manual";
addEventListener("popstate", arrive);
arrive();
