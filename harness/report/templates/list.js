// The list of cases and the way into one. `source` has `find(query, start, count)`, `open(query)` and `about`.
function browse(source) {
  const PAGE = 50;
  const [search, list, more, count] = ["search", "list", "more", "count"].map(byId);
  const filters = [...document.querySelectorAll("select[data-field]")];
  const filtered = () => ({ ...state(), case: null, repeat: null, of: null });
  const linkTo = (item) => address({ ...filtered(), case: item.id, repeat: item.repeat, of: item.run });
  let [listed, turn, scrolled] = [null, 0, 0];

  const row = (item, runs) => element("a", { className: "row", href: linkTo(item) },
    pill(item.outcome), element("span", { className: "id", dir: "auto" }, caseName(item), runs > 1 && element("small", "", item.run)),
    element("span", "what", prose("", item.question.slice(0, 300)), item.reason && sentence("quiet", item.reason.slice(0, 300))),
    element("span", "badges", badges(item)));

  function showFilters(options) {
    const query = state();
    if (search.value !== (query.q ?? "")) search.value = query.q ?? "";
    for (const select of filters) {
      const [name, values] = [select.dataset.field, options[select.dataset.field]];
      select.replaceChildren(new Option("All", ""), ...[...new Set([...values, query[name]])].filter(Boolean).map((value) => new Option(value, value)));
      select.value = query[name] ?? "";
      const isOffered = name !== "goldens" && values.length >= (["outcome", "suite", "run"].includes(name) ? 2 : 1);
      select.parentElement.hidden = !query[name] && !isOffered;
    }
  }

  async function showList(start) {
    const own = ++turn;
    const found = await source.find(filtered(), start, PAGE);
    if (own !== turn) return;
    if (!start) list.replaceChildren();
    list.append(...found.rows.map((item) => row(item, found.options.run.length)));
    more.hidden = list.children.length >= found.matches;
    count.textContent = state().goldens ? `${found.matches} ${found.matches === 1 ? "golden" : "goldens"}, each by its worst case` : `${found.matches} of ${found.total} cases`;
    showFilters(found.options);
    listed = address(filtered());
  }

  async function showCase() {
    const own = ++turn;
    const found = await source.open(state());
    if (own !== turn) return;
    const step = (text, item, id) => item && element("a", { href: linkTo(item), id }, text);
    const view = found ? caseView(found.item, source.about) : element("p", "note bad", "There is no such case here.");
    byId("case").replaceChildren(element("nav", "steps", element("a", { href: address(filtered()), id: "back" }, "← All cases"),
      step("Previous (k)", found?.before, "before"), step("Next (j)", found?.after, "after")), view);
    if (found) source.decorate?.(view, found.item);
    scrollTo(0, 0);
    view.querySelector("h2")?.focus({ preventScroll: true });
  }

  async function show() {
    const [isCase, wasCase] = ["case" in state(), !byId("case").hidden];
    if (isCase && !wasCase) scrolled = scrollY;
    [byId("overview").hidden, byId("case").hidden] = [isCase, !isCase];
    if (isCase) return showCase();
    const isSame = listed === address(filtered());
    if (!isSame) await showList(0);
    if (wasCase && isSame) scrollTo(0, scrolled);
    else if (wasCase || location.hash.length > 1) byId("cases").scrollIntoView({ block: "start" });
  }

  for (const select of filters) {
    select.addEventListener("change", () => (location.hash = address({ ...filtered(), [select.dataset.field]: select.value })));
  }
  search.addEventListener("input", () => {
    history.replaceState(null, "", address({ ...filtered(), q: search.value }));
    showList(0);
  });
  more.addEventListener("click", async () => {
    const start = list.children.length;
    await showList(start);
    list.children[start]?.focus();
  });
  const press = (id) => () => byId("case").hidden || byId(id)?.click();
  onKeys({ "/": () => search.focus(), j: press("after"), k: press("before"), Escape: press("back") });
  addEventListener("hashchange", show);
  show();
}
