// The list of runs, which follows the workspace.
const ticked = () => [...document.querySelectorAll(".run input:checked")];
let scored;

function offerComparison() {
  const count = ticked().length;
  Object.assign(byId("compare"), { disabled: count < 2, textContent: count < 2 ? "Choose two to compare" : `Compare ${count} runs` });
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
  byId("unfinished").replaceChildren(element("h3", "", "Not finished"), ...now.unfinished.map(({ name, state, done, planned }) =>
    element("div", "actions", element("strong", "", name), pill(state.endsWith("ing") ? "good" : "warn", state),
      planned && element("progress", { max: planned, value: done }), element("span", "quiet", `${done}${planned ? ` of ${planned}` : ""} cases`))));
  if (scored && scored !== JSON.stringify(now.scored)) await reloadList();
  scored = JSON.stringify(now.scored);
}

(function keepWatching() {
  watch().finally(() => setTimeout(keepWatching, 1500));
})();
addEventListener("change", offerComparison);
addEventListener("pageshow", offerComparison);
byId("compare").addEventListener("click", () => {
  const oldestFirst = ticked().sort((a, b) => a.dataset.created.localeCompare(b.dataset.created));
  location.href = `/compare?${new URLSearchParams(oldestFirst.map((box) => ["runs", box.value]))}`;
});
