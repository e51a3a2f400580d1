// Labelling by keyboard. The app sends nothing of a case's scores to this page.
const MODES = ["sample", "new", "unsure", "disputes"];
const mode = () => (MODES.includes(state().mode) ? state().mode : "sample");
const isRandom = () => ["sample", "new"].includes(mode());
let shown;

function agreement({ sample, chosen, corrected_pass_rate: rate }) {
  const own = isRandom() ? sample : chosen;
  const corrected = rate ? `Corrected pass rate ${rate.mean.toFixed(2)} [${rate.low.toFixed(2)}, ${rate.high.toFixed(2)}].` : `A corrected pass rate needs ${data.needed}.`;
  const so = own.labelled ? `The judge agrees with ${own.agreed} of ${own.labelled} labels.` : "No labels yet.";
  return `${so} ${isRandom() ? corrected : "These don't count toward the corrected pass rate."}`;
}

async function load(at) {
  shown = await get(labelPath(data.run), { mode: mode(), at, by: myName() });
  const { item, total } = shown;
  history.replaceState(null, "", address({ mode: mode(), at: shown.at }));
  for (const name of MODES) byId(name).ariaCurrent = name === mode() ? "page" : null;
  byId("disputes").textContent = `Disputed (${shown.agreement.disputed})`;
  byId("by").value = shown.by;
  byId("actions").replaceChildren(...[
    item && button("Pass (p)", give(true), "good"), item && button("Fail (f)", give(false), "bad"), item && button("Skip (s)", move(1)),
    shown.at > 0 && button("Back (b)", move(-1)),
    item && element("span", "strong", `${shown.at + 1} of ${total}`), item && item.given !== null && pill("flag", `labelled: ${item.given ? "pass" : "fail"}`),
    ...(item?.sides ?? []).map(({ by, label }) => pill(label ? "passed" : "failed", `${by}: ${label ? "pass" : "fail"}`)),
    element("span", "gap"), element("span", { id: "agreement", className: "quiet", role: "status" }, agreement(shown.agreement)),
  ].filter(Boolean));
  const none = { unsure: "The judge is unsure of no case.", disputes: "People disagree on no answer." }[mode()] ?? "No case of this run has a pass or a fail.";
  byId("item").replaceChildren(item ? exchange(item) : element("p", "card", total ? "That was the last one." : none));
  scrollTo(0, 0);
}

const move = (step) => inTurn(() => load(Math.max(0, Math.min(shown.at + step, shown.total))));
const give = (label) => once(() => shown?.item && `${label ? "Passing" : "Failing"} ${caseName(shown.item)}`, async () => {
  const { item, at } = shown;
  await post(labelPath(data.run), { id: item.id, repeat: item.repeat, hash: item.hash, label, seen: item.given, chosen: !isRandom(), settles: mode() === "disputes", by: myName() });
  say(`${label ? "Passed" : "Failed"} ${caseName(item)}.`);
  await load(mode() === "disputes" ? at : mode() === "new" ? null : at + 1);
});
const start = inTurn(() => load(state().at));

onKeys({ p: give(true), f: give(false), s: move(1), b: move(-1) });
askName(inTurn(() => load()));
addEventListener("hashchange", start);
start();
