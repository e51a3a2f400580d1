// The list of runs, which follows the workspace.
const ticked = () => [...document.querySelectorAll(".run input:checked")];
let scored;

function offerComparison() {
  const count = ticked().length;
  Object.assign(byId("compare"), { disabled: count < 2, textContent: count < 2 ? "Choose two to compare" : `Compare ${count} runs` });
  const oldestFirst = ticked().sort((a, b) => a.dataset.created.localeCompare(b.dataset.created)).map((box) => box.value);
  const baseline = byId("baseline");
  baseline.replaceChildren(...oldestFirst.map((name) => new Option(name, name, false, name === baseline.dataset.chosen)));
  baseline.parentElement.hidden = count < 2;
}

async function reloadList() {
  const page = new DOMParser().parseFromString(await (await fetch("/")).text(), "text/html");
  const [chosen, open] = [ticked().map((box) => box.value), [...document.querySelectorAll("details[open]")].map((node) => node.id)];
  byId("scored").replaceWith(page.getElementById("scored") ?? byId("scored"));
  for (const box of document.querySelectorAll(".run input")) box.checked = chosen.includes(box.value);
  for (const node of document.querySelectorAll("details")) node.open = open.includes(node.id);
}

async function watch() {
  const now = await get("/api/state");
  byId("unfinished").hidden = !now.unfinished.length;
  byId("unfinished").replaceChildren(element("h3", "", "Not finished"), ...now.unfinished.map(({ name, state, done, planned, command }) =>
    element("div", "actions", element("strong", "", name), pill(state.endsWith("ing") ? "good" : "warn", state),
      planned && element("progress", { max: planned, value: done }), element("span", "quiet", `${done}${planned ? ` of ${planned}` : ""} cases`),
      command && element("span", "quiet", "Finish it with ", element("code", "", command)))));
  if (scored && scored !== JSON.stringify(now.scored)) await reloadList();
  scored = JSON.stringify(now.scored);
}

(function keepWatching() {
  watch().finally(() => setTimeout(keepWatching, 1500));
})();
byId("baseline").addEventListener("change", ({ target }) => (target.dataset.chosen = target.value));
addEventListener("change", offerComparison);
addEventListener("pageshow", offerComparison);
byId("compare").addEventListener("click", () => {
  const names = new Set([byId("baseline").value, ...[...byId("baseline").options].map((option) => option.value)]);
  location.href = `/compare?${new URLSearchParams([...names].map((name) => ["runs", name]))}`;
});
