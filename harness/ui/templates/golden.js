// The form of a golden. A list has an item to a line, but for quotations, which may hold lines themselves.
const FIELDS = {
  user_input: { title: "Question" },
  reference: { title: "The right answer", hint: "one fact to a sentence, and only what an answer must have" },
  expect: { title: "The right behaviour", options: ["answer", "abstain", "refuse"] },
  reference_contexts: { title: "Evidence", hint: "quotations, with an empty line between them", between: "\n\n" },
  must_include: { title: "Must include", hint: "a phrase to a line", between: "\n" },
  must_not_include: { title: "Must not include", hint: "a phrase to a line", between: "\n" },
  tags: { title: "Tags", hint: "with commas between them", between: ", " },
};

// Gives the form's rows, its inputs by name, and a function for the values that differ from those at the start.
function fieldsOf(golden, fields) {
  const inputs = {};
  const rows = Object.entries(fields).map(([name, { title, hint, options, between }]) => {
    const input = options ? element("select", { name }, options.map((value) => new Option(value, value))) : element("textarea", { name, dir: "auto", rows: 1 });
    input.value = [golden[name] ?? options?.[0] ?? ""].flat().join(between);
    inputs[name] = Object.assign(input, { atStart: input.value });
    return element("label", "field", element("span", "", title, hint && element("small", "", ` ${hint}`)), input);
  });
  function changes() {
    return Object.fromEntries(Object.entries(inputs).filter(([, input]) => input.value !== input.atStart).map(([name, { value }]) => {
      const { between } = fields[name];
      return [name, between ? value.split(between.trim() || between).map((part) => part.trim()).filter(Boolean) : value.trim() || null];
    }));
  }
  return { rows, inputs, changes };
}

function staleEvidence({ was, now, diff }, input) {
  const take = (event) => {
    input.value = input.value.replace(was, () => now ?? "");
    event.target.disabled = true;
  };
  return element("div", "note warn", element("strong", "", now ? "The catalog has changed this evidence" : "The catalog has lost this evidence"),
    prose("", diff.map(([kind, text]) => (kind === "same" ? text : element(kind, "", text)))), button(now ? "Take the new text" : "Remove it", take));
}

// Resolves to the id that was saved, or to nothing. A refusal leaves the form open, with all that was typed.
async function editGolden(id, { suites = [], focus = "reference" } = {}) {
  const { golden, version, stale } = id ? await get("/api/golden", { id }) : { golden: {}, stale: [] };
  const form = fieldsOf(golden, { ...FIELDS, ...(suites.length > 1 && { suite: { title: "Suite", options: suites } }) });
  const problem = element("p", { className: "note bad", role: "alert", hidden: true });
  const turns = (Array.isArray(golden.turns) ? golden.turns : []).map((turn, index) =>
    element("a", { href: `/goldens${address({ id: `${id}#${index + 1}` })}`, onclick: () => dialog.remove() }, `Turn ${index + 1}: ${turn.user_input}`));
  const dialog = element("dialog", "", element("form", "stack",
    element("h2", "", id ? `Golden ${id}` : "A new golden"), stale.map((item) => staleEvidence(item, form.inputs.reference_contexts)),
    turns.length ? turns : form.rows, problem,
    element("div", "actions", !turns.length && element("button", "primary", "Save"), button("Cancel", () => dialog.close()))));
  dialog.firstChild.addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      dialog.close((await post("/api/golden", { id, version, fields: form.changes() })).id);
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
    }
  });
  document.body.append(dialog);
  dialog.showModal();
  form.inputs[id ? focus : "user_input"].focus();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue);
  }));
}
