
// Stores the view in the address. Controls and links only change the address, and routes.js draws it.
// The scroll position is stored in the history entry.

let place = readAddress(location.hash);

function readAddress(hash) {
  // An id may hold a plus sign, and someone may paste one in as it is.
  return new URLSearchParams(hash.slice(1).replaceAll("+", "%2B"));
}

// Each change is a value, a list of them, or nothing.
function address(changes, from = "") {
  const next = new URLSearchParams(from);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  const encoded = (text) => encodeURIComponent(text).replace(/%2F|%2C|%40/g, decodeURIComponent);
  return "#" + [...next].map(([name, value]) => `${name}=${encoded(value)}`).join("&");
}

// Adjusting a view adds no entry to the history.
function adjust(changes) {
  history.replaceState(history.state, "", address(changes, place));
  route();
}

// A new filter resets which groups are closed or lengthened.
const refilter = (changes) => adjust({ ...changes, shut: null, more: null });
const without = (name, value) => place.getAll(name).filter((each) => each !== value);
const isOpen = (key, byDefault) => place.getAll("open").includes(key) || (byDefault && !place.getAll("shut").includes(key));

function toggle(key, byDefault) {
  const changes = { open: without("open", key), shut: without("shut", key) };
  if (isOpen(key, byDefault) === byDefault) changes[byDefault ? "shut" : "open"].push(key);
  adjust({ ...changes, more: without("more", key) });
}

function bindDetails(details, key, byDefault) {
  details.open = isOpen(key, byDefault);
  details.firstElementChild.onclick = (event) => {
    event.preventDefault();
    toggle(key, byDefault);
  };
  return details;
}

const batchesOf = (key) => 1 + place.getAll("more").filter((each) => each === key).length;

// Draws as many batches as the address asks for, and a button for the next. `wrap` puts the button in a row.
function inBatches(key, items, size, draw, wrap = (button) => button) {
  const drawn = items.slice(0, size * batchesOf(key)).map(draw);
  const rest = items.length - drawn.length;
  if (!rest) return drawn;
  const onclick = () => {
    adjust({ more: [...place.getAll("more"), key] });
    current.listOf(key).querySelectorAll(".title")[drawn.length].focus();
  };
  const text = rest > size ? `Show ${size} of ${rest} more` : `Show ${rest} more`;
  return [...drawn, wrap(make("button", { type: "button", className: "more", onclick }, text))];
}

// Each control has the name of its part of the address.
function bindControls(tools) {
  tools.addEventListener("input", ({ target }) => {
    if (!target.matches(".filter")) return;
    refilter({ [target.name]: target.type === "checkbox" ? target.checked && "only" : target.value });
  });
}

function syncControls(tools) {
  for (const control of tools.querySelectorAll(".filter")) {
    const value = place.get(control.name) ?? "";
    if (control.type === "checkbox") control.checked = place.has(control.name);
    else if (control.value !== value) control.value = value;
    if (control.selectedIndex < 0) control.value = "";
  }
}
