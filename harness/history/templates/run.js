// A run's cases from the app, each with what a person can do about it.
const RESCORE = "Runs from now on use it.";

function verdictButtons(item, view) {
  const status = element("span", { className: "quiet", role: "status" });
  const show = () => {
    const label = item.given ?? item.label;
    status.textContent = label === null ? "" : `A person ${label ? "passed" : "failed"} this answer.`;
    view.querySelector(".overruled")?.remove();
    if (label === null || item.outcome === "error" || item.outcome === (label ? "passed" : "failed")) return;
    view.querySelector("h2 .pill").after(pill(`overruled ${label ? "passed" : "failed"}`, `overruled: ${label ? "passes" : "fails"}`));
  };
  const give = (label) => once(() => `Saving the verdict on ${caseName(item)}`, async () => {
    const { disputed } = await post(labelPath(item.run), { id: item.id, repeat: item.repeat, hash: item.hash, label, seen: item.given, by: myName() });
    if (disputed) return say(`Saved, but somebody else says otherwise of ${caseName(item)}. It decides nothing until it is settled, under Label answers.`, "warn");
    item.given = label;
    show();
    say(`Saved the verdict on ${caseName(item)}. It decides the same answer in later runs.`);
  });
  show();
  if (item.response === null || item.outcome === "error") return [];
  const passed = item.outcome === "passed";
  if (!passed && item.outcome !== "failed") return [button("Pass it", give(true)), button("Fail it", give(false)), status];
  return [button("Agree", give(passed)), button(`Overrule: it ${passed ? "fails" : "passes"}`, give(!passed)), status];
}

// A triple click runs on to the start of the next block, so the selection is cut to the one context that it has text in.
function selectedEvidence() {
  const selection = getSelection();
  if (!selection.rangeCount) return null;
  const quotes = [...document.querySelectorAll("[data-context] .text")].map((context) => {
    const [range, whole] = [selection.getRangeAt(0).cloneRange(), new Range()];
    if (!range.intersectsNode(context)) return "";
    whole.selectNodeContents(context);
    if (range.compareBoundaryPoints(Range.START_TO_START, whole) < 0) range.setStart(context, 0);
    if (range.compareBoundaryPoints(Range.END_TO_END, whole) > 0) range.setEnd(context, context.childNodes.length);
    return range.toString().trim();
  }).filter(Boolean);
  return quotes.length === 1 ? quotes[0] : null;
}

async function markEvidence(item) {
  const quote = selectedEvidence();
  if (!quote) return say("First select the evidence in one of the contexts.", "warn");
  const { golden, version } = await get("/api/golden", { id: item.id, run: item.run });
  if (golden.user_input !== item.question) throw new Error("The golden asks something else by now, so this was not saved.");
  const reference_contexts = [...new Set([...(golden.reference_contexts ?? []), quote])];
  const done = await post("/api/golden", { id: item.id, run: item.run, version, fields: { reference_contexts } });
  sayDone(done.changed ? `Saved as evidence of ${item.id}. ${RESCORE}` : `${item.id} has that evidence already.`, done);
}

async function noteCorrection(view, item) {
  const field = await get("/api/golden/change", { run: item.run, id: item.id });
  view.querySelector(".corrected")?.remove();
  if (field) view.querySelector("h2").after(element("p", "note warn corrected", `The golden has been corrected since this run (${field}). These scores are from before.`));
}

browse({
  about: data.about,
  find: (query, start, count) => get("/api/cases", { ...query, runs: data.runs, start, count }),
  open: (query) => get("/api/case", { ...query, runs: data.runs }),
  decorate(view, item) {
    const correct = async () => (await editGolden(item.id, { after: RESCORE, run: item.run })) && noteCorrection(view, item);
    const mark = item.contexts.length > 0 && button("Mark selected text as evidence", once(() => `Saving the evidence of ${item.id}`, () => markEvidence(item)));
    if (mark) mark.onmousedown = (event) => event.preventDefault(); // which would clear the selection
    view.querySelector(".exchange").before(element("div", "card actions pinned",
      verdictButtons(item, view), element("span", "gap"), button("Correct the golden", correct), mark));
    noteCorrection(view, item);
  },
});
