// The golden set, with what `goldens check` finds in it.
const PROBLEMS_SHOWN = 100;
const PAGE = 50;
let [suites, turn, listedFor] = [[], 0, null];
const linkTo = (id) => address({ q: state().q, id });

// The same search keeps as many rows as have been shown.
async function showList(start = 0) {
  const [own, q] = [++turn, state().q ?? ""];
  const count = !start && q === listedFor ? Math.max(PAGE, byId("list").children.length) : PAGE;
  const found = await get("/api/goldens", { q, start, count });
  if (own !== turn) return;
  listedFor = q;
  suites = found.suites;
  if (!start) byId("list").replaceChildren();
  byId("list").append(...found.rows.map((golden) => element("a", { className: "row", href: linkTo(golden.id) },
    pill("", golden.split ?? "dev"), element("span", "id", golden.id),
    element("span", "what", prose("", golden.user_input.slice(0, 300)), prose("quiet", golden.reference ?? (golden.expect && `Expected to ${golden.expect}`))),
    element("span", "badges", [golden.suite, ...(golden.tags ?? []).slice(0, 3)].filter(Boolean).map((tag) => pill("", tag))))));
  byId("count").textContent = `${found.matches} of ${found.total} goldens`;
  byId("more").hidden = byId("list").children.length >= found.matches;
}

async function showProblems() {
  const problems = await get("/api/problems").catch((error) => [{ kind: "error", id: "", message: error.message }]);
  byId("problems").replaceChildren(element("h3", "", problems.length ? `The check finds ${problems.length} problem(s)` : "The check finds no problem"),
    ...problems.slice(0, PROBLEMS_SHOWN).map(({ id, kind, message }) => element("a", { className: "row problem", href: linkTo(id) },
      pill("warn", kind.replace("_", " ")), element("span", "id", id), prose("what", message))));
}

async function edit(id) {
  const saved = await editGolden(id, { suites: id ? [] : suites });
  history.replaceState(null, "", linkTo(null));
  if (!saved) return;
  await Promise.all([showList(), showProblems()]);
}

async function show() {
  document.querySelector("dialog")?.remove();
  byId("search").value = state().q ?? "";
  if (state().id) edit(state().id);
  await showList();
}

byId("search").addEventListener("input", (event) => {
  history.replaceState(null, "", address({ q: event.target.value }));
  showList();
});
byId("more").addEventListener("click", () => showList(byId("list").children.length));
byId("add").addEventListener("click", () => edit(null));
onKeys({ "/": () => byId("search").focus() });
addEventListener("hashchange", show);
show().then(showProblems); // the check is slow, and would hold up the list
