// The review queue: accept, edit, reject, undo.
const decided = JSON.parse(sessionStorage.getItem("decided") ?? "[]");
let current;

function remember() {
  sessionStorage.setItem("decided", JSON.stringify(decided));
  byId("undo").disabled = !decided.length;
}

function decision(item, after) {
  const { user_input, reference, expect, must_include, must_not_include } = FIELDS;
  const label = { title: "The right label", options: ["", ...item.labels] };
  const fields = { rag: { user_input, reference, expect, must_include, must_not_include }, label: { user_input, reference: label }, structured: { user_input } }[item.kind];
  const form = fieldsOf({ ...item, user_input: item.question }, fields);
  const boxes = item.passages.map(([id]) => element("input", { type: "checkbox", value: id }));
  const warning = element("div", { className: "note warn", role: "alert", hidden: true });

  async function decide(choice, anyway = false) {
    const ids = boxes.filter((box) => box.checked).map((box) => box.value);
    const given = { ...form.changes(), ...(ids.length > 0 && { reference_context_ids: ids }) };
    const done = await post("/api/review", { id: item.id, version: item.version, choice, fields: given, anyway });
    if (done.warning) {
      warning.replaceChildren(`${done.warning} Add a phrase that it must or must not include, or `, button("Accept anyway", inTurn(() => decide(choice, true))));
      return void (warning.hidden = false);
    }
    decided.push(done.undo);
    say(done.golden ? `Added the golden ${done.golden}.` : "Rejected. It will not be queued again.");
    await load(after);
  }

  current = { decide, edit: () => (form.inputs.reference ?? form.inputs.user_input).focus() };
  return [
    section("The golden", null, element("div", "stack", form.rows, warning,
      element("div", "actions", button("Accept (a)", act("accept"), "primary"), button("Reject (r)", act("reject"))))),
    item.passages.length > 0 && section("The likeliest passages", "tick the evidence", item.passages.map(([id, text], index) =>
      element("label", "passage", boxes[index], element("span", "", element("span", "id", id), prose("", text))))),
  ];
}

async function load(id) {
  const { total, rows, item } = await get("/api/review", { id });
  history.replaceState(null, "", address({ id: item?.id }));
  remember();
  byId("count").textContent = `${total} ${total === 1 ? "question waits" : "questions wait"}, the commonest first.`;
  byId("queue").hidden = !item;
  byId("queue").replaceChildren(...rows.map((row) => element("a", { href: address({ id: row.id }), dir: "auto", ariaCurrent: row.id === item.id ? "page" : null },
    row.question.slice(0, 140), row.count > 1 && pill("", `${row.count}×`))));
  current = null;
  if (!item) return byId("item").replaceChildren(element("p", "card", "Nothing waits. Queue production failures with ", element("code", "", "harness goldens mine FILE"), "."));
  const [form, passages] = decision(item, rows[rows.findIndex((row) => row.id === item.id) + 1]?.id);
  byId("item").replaceChildren(element("div", "exchange",
    element("div", "stack", conversation(item),
      item.response && section("The answer that was given", item.source && written(item.source), answer(item.response),
        item.why_bad && prose("note bad complaint", item.why_bad)),
      !item.response && item.why_bad && prose("note bad", item.why_bad), passages),
    element("div", "stack", form)));
}

const act = (choice) => inTurn(() => current?.decide(choice));
const undo = inTurn(async () => {
  if (!decided.length) return;
  const key = decided.pop();
  remember();
  await load((await post(`/api/review/undo/${key}`)).id);
  say("Undone.");
});
const start = inTurn(() => load(state().id));

byId("undo").addEventListener("click", undo);
onKeys({ a: act("accept"), r: act("reject"), u: undo, e: () => current?.edit() });
addEventListener("hashchange", start);
start();
