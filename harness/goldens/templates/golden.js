// The dialog in which a golden is added, edited or removed.
function staleEvidence({ was, now, diff }, input) {
  const take = (event) => {
    input.value = input.value.replace(was, () => now ?? "");
    event.target.disabled = true;
  };
  return element("div", "note warn", element("strong", "", now ? "The catalog has changed this evidence" : "The catalog has lost this evidence"),
    prose("", diff.map(([kind, text]) => (kind === "same" ? text : element(kind, "", text)))), button(now ? "Take the new text" : "Remove it", take));
}

const lostEntries = ({ gone, now }) => element("p", "note warn", `The catalog no longer has ${gone.join(", ")}. `,
  now.length ? `The evidence is in ${now.join(", ")} now, and saving points the golden there.` : "Change the catalog entries below.");

// A turn takes its history from its conversation, and a conversation its question from its first turn.
function formOf(golden, isTurn, suites) {
  const absent = isTurn ? ["history", "turns"] : golden.turns?.length ? ["user_input"] : [];
  const fields = Object.entries({ ...FIELDS, ...(suites.length > 1 && { suite: { title: "Suite", options: suites } }), ...RARER_FIELDS });
  const form = fieldsOf(golden, Object.fromEntries(fields.filter(([name]) => !absent.includes(name))));
  const isFolded = (name) => name in RARER_FIELDS && !form.inputs[name].value;
  const rows = (folded) => Object.keys(form.rows).filter((name) => isFolded(name) === folded).map((name) => form.rows[name]);
  return { ...form, rows: [...rows(false), element("details", "", element("summary", "", "More fields"), element("div", "stack", rows(true)))] };
}

// Resolves to true if the goldens have changed. A refusal leaves the form open, with all that was typed.
async function editGolden(id, { suites = [], after = "", run } = {}) {
  const opened = id ? await get("/api/golden", { id, run }) : { golden: {}, stale: [] };
  if (document.querySelector("dialog")) return false; // a double click
  let { golden: seen, version } = opened;
  const form = formOf(seen, opened.is_turn, suites);
  const problem = element("p", { className: "note bad", role: "alert", hidden: true });
  const turns = (Array.isArray(seen.turns) ? seen.turns : []).map((turn, index) =>
    element("a", { href: `/goldens${address({ id: `${id}#${index + 1}` })}`, onclick: () => dialog.remove() }, `Turn ${index + 1}: ${turn.user_input}`));
  const saveButton = element("button", "primary", "Save");
  const controls = [saveButton, button("Cancel", () => dialog.close()), element("span", "gap"),
    id && !opened.is_turn && button("Remove the golden", () => ask(`Remove ${id} from the golden set?`, "Yes, remove it", remove))].filter(Boolean);
  const dialog = element("dialog", "", element("form", "stack",
    element("h2", "", id ? `Golden ${id}` : "A new golden"), opened.lost_entries && lostEntries(opened.lost_entries),
    opened.stale.map((item) => staleEvidence(item, form.inputs.reference_contexts)), turns, form.rows, problem, element("div", "actions", controls)));

  function ask(question, answer, action) {
    problem.replaceChildren(`${inFormsWords(question)} `, ...(answer ? [button(answer, action)] : []));
    problem.hidden = false;
    problem.scrollIntoView({ block: "nearest" });
  }

  // What has been sent cannot be taken back, so nothing closes the dialog meanwhile.
  async function sending(words, send) {
    if (saveButton.disabled) return;
    for (const control of controls) control.disabled = true;
    [saveButton.textContent, problem.hidden] = [words, true];
    try {
      await send();
    } catch (error) {
      if (error.status !== 409) return ask(error.message);
      ({ golden: seen, version } = await get("/api/golden", { id, run }));
      ask(`${error.message} Nothing was saved. Try again to replace that with yours.`);
    } finally {
      for (const control of controls) control.disabled = false;
      saveButton.textContent = "Save";
    }
  }

  const save = (asksFirst) => sending("Saving…", async () => {
    const done = await post("/api/golden", { id, run, version, seen, fields: form.changes(), asks_first: asksFirst });
    if (done.warning) return ask(`${done.warning} Change that too, or`, "Keep it as it is", () => save(false));
    sayDone(done.changed ? `Saved ${done.id}. ${after}`.trim() : `Nothing in ${done.id} was changed.`, done);
    dialog.close(done.changed ? "changed" : "");
  });
  const remove = () => sending("Removing…", async () => {
    await post("/api/golden/remove", { id, run, version });
    say(`Removed ${id}.`);
    dialog.close("changed");
  });

  dialog.firstChild.addEventListener("submit", (event) => {
    event.preventDefault();
    save(true);
  });
  dialog.addEventListener("cancel", (event) => saveButton.disabled && event.preventDefault());
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || !form.isEdited()) return;
    event.preventDefault();
    ask("Close without saving what you have typed?", "Yes, discard it", () => dialog.close());
  });
  document.body.append(dialog);
  dialog.showModal();
  form.inputs[id ? "reference" : "user_input"].focus();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "changed");
  }));
}
