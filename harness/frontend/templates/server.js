// Talking to the app. The token comes in the first address, and is kept out of those that people send on.
const tokenGiven = new URLSearchParams(location.search).get("token");
if (tokenGiven) {
  localStorage.setItem("token", tokenGiven);
  const url = new URL(location);
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

let fading;
function say(text, kind = "good") {
  Object.assign(byId("said"), { textContent: text, className: `note ${kind}`, hidden: false });
  clearTimeout(fading);
  if (kind !== "working") fading = setTimeout(() => (byId("said").hidden = true), kind === "good" ? Math.max(5000, 60 * text.length) : 15000);
}

// Says what was done, with the server's warnings about it.
const sayDone = (text, { warnings = [], evidence = "" }) => say([text, evidence, ...warnings].filter(Boolean).join(" "), warnings.length ? "warn" : "good");
const quoted = (text) => `"${text.length > 60 ? `${text.slice(0, 59)}…` : text}"`;

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The app does not answer. Start it again with `harness ui`.");
  });
  const body = await response.json().catch(() => null);
  if (!response.ok) throw Object.assign(new Error(body?.error ?? `The app refused that (${response.status}).`), { status: response.status });
  return body;
}

const get = (path, query = {}) => request(`${path}?${new URLSearchParams(
  Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each])))}`);
const post = (path, body = {}) => request(path, {
  method: "POST",
  headers: { "Content-Type": "application/json", Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` },
  body: JSON.stringify(body),
});

// Labels and votes are signed with git's user name, unless another is typed.
const myName = () => localStorage.getItem("by") || null;
const askName = (reload) => byId("by").addEventListener("change", ({ target }) => {
  localStorage.setItem("by", target.value.trim());
  target.blur();
  reload();
});
const labelPath = (run) => `/api/runs/${encodeURIComponent(run)}/label`;

// Runs steps that decide nothing in the order of their keys or clicks, each after the one before.
let [lastStep, stepsWaiting] = [Promise.resolve(), 0];
const inTurn = (step) => (...given) => {
  stepsWaiting += 1;
  return (lastStep = lastStep.then(() => step(...given)).catch((error) => say(error.message, "bad")).finally(() => (stepsWaiting -= 1)));
};

// A decision is about what is on the screen. So it is dropped while that may be changing, and on a double click.
// `doing` gives the words that show meanwhile, or nothing if there is nothing to decide.
const once = (doing, decide) => (event) => {
  const told = !stepsWaiting && !(event?.detail > 1) && doing();
  if (!told) return;
  say(`${told}…`, "working");
  document.body.ariaBusy = "true";
  return inTurn(decide)().finally(() => {
    document.body.ariaBusy = null;
    byId("said").hidden ||= byId("said").classList.contains("working");
  });
};

addEventListener("unhandledrejection", (event) => say(event.reason.message, "bad"));
