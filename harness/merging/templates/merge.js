// The goldens and fields that two branches both changed.
const settle = (choice) => once(() => "Merging", async () => show(await post("/api/merge", choice)));

const side = (conflict, name) => element("div", "stack",
  prose("written", conflict[name]), element("div", "actions", button(`Take ${name}`, settle({ key: conflict.key, side: name }))));

function show({ conflicts, others = [], notes = [], finished }) {
  const done = finished ? `The ${finished} is finished.` : "No golden is in conflict.";
  byId("count").textContent = conflicts.length ? `${conflicts.length} left to settle.` : others.length ? `Settle ${others.join(", ")} with git.` : done;
  byId("conflicts").replaceChildren(...notes.map((note) => element("p", "note warn", note)), ...conflicts.map((conflict) =>
    section(`Golden ${conflict.id}`, conflict.field ? `both sides changed ${conflict.field}` : "one side removed it, and one changed it",
      element("div", "exchange", side(conflict, "ours"), side(conflict, "theirs")))));
  if (!conflicts.length && finished === undefined) byId("conflicts").append(element("div", "actions", button("Finish the merge", settle({}))));
}

get("/api/merge").then(show);
