// The review queue: accept, edit, reject, undo.
let current, lastDecision;

// What was typed and ticked for a candidate is kept until it is decided.
function keepDraft(id, root) {
  const key = `draft ${id}`;
  const controls = [...root.querySelectorAll("textarea, select, input")];
  const nameOf = (control) => (control.type === "checkbox" ? `${control.name} ${control.value}` : control.name);
  const property = (control) => (control.type === "checkbox" ? "checked" : "value");
  const draft = JSON.parse(sessionStorage.getItem(key) ?? "{}");
  for (const control of controls) control[property(control)] = draft[nameOf(control)] ?? control[property(control)];
  root.addEventListener("input", ({ target }) => {
    draft[nameOf(target)] = target[property(target)];
    sessionStorage.setItem(key, JSON.stringify(draft));
  });
}

const choice = (name, value, ...children) => element("label", "passage", element("input", { type: "checkbox", name, value }), element("span", "", ...children));
const chosen = (name) => [...byId("item").querySelectorAll(`input[name=${name}]:checked`)].map((box) => box.value);

// A new search keeps the passages that are ticked.
function evidenceSearch(item) {
  const passage = ([id, text]) => choice("evidence", id, element("span", "id", id), prose("", text));
  const list = element("div", "", item.passages.map(passage));
  const search = element("input", { type: "search", name: "search", dir: "auto", placeholder: "Search the catalog", ariaLabel: "Search the catalog" });
  search.addEventListener("input", inTurn(async () => {
    const found = search.value.trim() ? await get("/api/review/passages", { id: item.id, q: search.value }) : item.passages;
    const ticked = [...list.children].filter((row) => row.firstChild.checked);
    list.replaceChildren(...ticked, ...found.filter(([id]) => !chosen("evidence").includes(id)).map(passage));
  }));
  return section("The likeliest passages", "tick the evidence", search, list);
}

function decision(item, after) {
  const { user_input, reference, expect, must_include, must_not_include } = FIELDS;
  const label = { title: "The right label", options: ["", ...item.labels] };
  const fields = { rag: { user_input, reference, expect, must_include, must_not_include }, label: { user_input, reference: label }, structured: { user_input }, variant: { user_input } }[item.kind];
  const form = fieldsOf({ ...item, user_input: item.question }, { ...fields, ...(item.calls.length > 0 && { expected_tools: RARER_FIELDS.expected_tools }) });
  const warning = element("div", { className: "note warn", role: "alert", hidden: true });

  async function decide(choice, anyway) {
    const ids = chosen("evidence");
    const given = choice === "accept" ? { ...form.changes(), ...(ids.length > 0 && { reference_context_ids: ids }) } : {};
    const done = await post("/api/review", { id: item.id, version: item.version, choice, fields: given, anyway, also: chosen("wording") }).catch(async (error) => {
      if (error.status === 409) await load(item.id);
      throw new Error(inFormsWords(error.message));
    });
    if (done.warning) {
      warning.replaceChildren([...done.warnings, done.warning, "Add a phrase that it must or must not include, or "].join(" "), button("Accept anyway", act("accept", true)));
      return void (warning.hidden = false);
    }
    sessionStorage.removeItem(`draft ${item.id}`);
    sayDone(done.golden ? `Added the golden ${done.goldens.join(", ")}: ${quoted(item.question)}.` : `Rejected ${quoted(item.question)}. It will not be queued again.`, done);
    await load(after);
  }

  function expectCalls() {
    form.inputs.expected_tools.value = ITEMS.show(item.calls);
    form.inputs.expected_tools.dispatchEvent(new Event("input", { bubbles: true }));
  }

  current = { question: item.question, decide, edit: () => (form.inputs.reference ?? form.inputs.user_input).focus() };
  return {
    form: section("The golden", null, element("div", "stack", Object.values(form.rows),
      item.wordings.length > 0 && element("div", "", element("span", "", "Give this answer also to"), item.wordings.map(([id, text]) => choice("wording", id, prose("", text)))),
      warning, element("div", "actions", button("Accept (a)", act("accept"), "primary"), button("Reject (r)", act("reject"))))),
    calls: item.calls.length > 0 && section("Its tool calls", null,
      element("ol", "calls", item.calls.map((call) => element("li", "", element("code", "", `${call.name}(${JSON.stringify(call.arguments)})`)))),
      button("Expect these calls", expectCalls, "small")),
    passages: item.is_searchable && evidenceSearch(item),
  };
}

const queueRows = (rows, item) => rows.flatMap((row, index) => [
  row.topic !== (rows[index - 1]?.topic ?? null) && element("h4", { dir: "auto" }, row.topic ?? "No topic"),
  element("a", { href: address({ id: row.id }), dir: "auto", ariaCurrent: row.id === item.id ? "page" : null }, row.question.slice(0, 140), row.count > 1 && pill("", `${row.count}×`)),
]).filter(Boolean);

async function load(id) {
  const { total, rows, item, undo } = await get("/api/review", { id, topic: state().topic });
  history.replaceState(null, "", address({ id: item?.id }));
  lastDecision = undo;
  Object.assign(byId("undo"), { disabled: !undo, textContent: undo ? `Undo (u): ${undo.accepted ? "accepted" : "rejected"} ${quoted(undo.question)}` : "Undo (u)" });
  byId("count").textContent = `${total} ${total === 1 ? "question waits" : "questions wait"}, the commonest first.`;
  byId("queue").hidden = !item;
  byId("queue").replaceChildren(...queueRows(rows, item));
  byId("queue").scrollTop += (byId("queue").querySelector("[aria-current]")?.getBoundingClientRect().top ?? 0) - byId("queue").getBoundingClientRect().top - 80;
  scrollTo(0, 0);
  current = null;
  if (!item) return byId("item").replaceChildren(element("p", "card", "Nothing waits. Queue production failures with ", element("code", "", "harness goldens mine FILE"), "."));
  const { form, calls, passages } = decision(item, rows[rows.findIndex((row) => row.id === item.id) + 1]?.id);
  const view = element("div", "exchange",
    element("div", "stack", conversation(item), calls,
      item.response && section("The answer that was given", item.source && written(item.source), responseViews(item),
        item.why_bad && prose("note bad complaint", item.why_bad)),
      !item.response && item.why_bad && prose("note bad", item.why_bad),
      !item.response && item.source && prose("quiet", written(item.source)),
      item.reference_contexts?.length > 0 && section("Its evidence", null, item.reference_contexts.map((quote) => prose("written quotation", quote))),
      passages),
    element("div", "stack", form));
  keepDraft(item.id, view);
  byId("item").replaceChildren(view);
}

const act = (choice, anyway = false) =>
  once(() => current && `${choice === "accept" ? "Accepting" : "Rejecting"} ${quoted(current.question)}`, () => current.decide(choice, anyway));
const undo = once(() => lastDecision && `Undoing ${quoted(lastDecision.question)}`, async () => {
  const { key, question } = lastDecision;
  await load((await post(`/api/review/undo/${key}`)).id);
  say(`Undone: ${quoted(question)} waits again.`);
});
const start = inTurn(() => load(state().id));

byId("undo").addEventListener("click", undo);
onKeys({ a: act("accept"), r: act("reject"), u: undo, e: () => current?.edit() });
addEventListener("hashchange", start);
start();
