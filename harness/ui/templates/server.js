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
  fading = setTimeout(() => (byId("said").hidden = true), kind === "good" ? 5000 : 15000);
}

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The app does not answer. Start it again with `harness ui`.");
  });
  const body = await response.json().catch(() => null);
  if (!response.ok) throw new Error(body?.error ?? `The app refused that (${response.status}).`);
  return body;
}

const get = (path, query = {}) => request(`${path}?${new URLSearchParams(
  Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each])))}`);
const post = (path, body = {}) => request(path, {
  method: "POST",
  headers: { "Content-Type": "application/json", "X-Harness-Token": localStorage.getItem("token") ?? "" },
  body: JSON.stringify(body),
});
const labelPath = (run) => `/api/runs/${encodeURIComponent(run)}/label`;

// Runs actions in the order of their keys or clicks, each after the one before has been saved.
let lastAction = Promise.resolve();
const inTurn = (action) => (...given) => (lastAction = lastAction.then(() => action(...given)).catch((error) => say(error.message, "bad")));

addEventListener("unhandledrejection", (event) => say(event.reason.message, "bad"));
