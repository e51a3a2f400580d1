// Voting by keyboard between two answers.
const mode = () => (state().mode === "disputes" ? "disputes" : "all");
let shown;

// In a played conversation each run has its own earlier answers.
function answersOf([left, right]) {
  const isShared = JSON.stringify(left.history) === JSON.stringify(right.history);
  const side = (item, title) => element("div", "stack", !isShared && conversation(item), toolSteps(item), section(title, null, responseViews(item)));
  return [isShared && conversation(left), element("div", "exchange", side(left, "Answer 1"), side(right, "Answer 2")), expectations(left)].filter(Boolean);
}

async function load(at) {
  shown = await get("/api/vote", { runs: data.runs, mode: mode(), at, by: myName() });
  const has = shown.answers.length > 0;
  history.replaceState(null, "", address({ mode: mode(), at: shown.at }));
  for (const name of ["all", "disputes"]) byId(name).ariaCurrent = name === mode() ? "page" : null;
  [byId("disputes").textContent, byId("by").value] = [`Disputed (${shown.disputed})`, shown.by];
  byId("actions").replaceChildren(...[
    has && button("Answer 1 (1)", give(0)), has && button("Answer 2 (2)", give(1)), has && button("A tie (t)", give(null)), has && button("Skip (s)", move(1)),
    shown.at > 0 && button("Back (b)", move(-1)), has && element("span", "strong", `${shown.at + 1} of ${shown.total}`),
    element("span", "gap"), mode() === "all" && element("span", { className: "quiet", role: "status" }, `You have voted on ${shown.voted}.`),
  ].filter(Boolean));
  const none = mode() === "disputes" ? "People disagree on no pair." : "No pair needs a vote: the answers are the same, or only one of them passes.";
  byId("item").replaceChildren(...(has ? answersOf(shown.answers) : [element("p", "card", shown.total ? "That was the last one. The comparison shows the result." : none)]));
  scrollTo(0, 0);
}

const move = (step) => inTurn(() => load(Math.max(0, Math.min(shown.at + step, shown.total))));
const give = (side) => once(() => shown?.answers.length > 0 && "Saving the vote", async () => {
  const answers = shown.answers.map((item) => item.hash);
  await post("/api/vote", { runs: data.runs, answers, better: answers[side] ?? "tie", by: myName(), settles: mode() === "disputes" });
  await load(mode() === "disputes" ? shown.at : shown.at + 1);
});
const start = inTurn(() => load(state().at));

onKeys({ 1: give(0), 2: give(1), t: give(null), s: move(1), b: move(-1) });
askName(inTurn(() => load()));
addEventListener("hashchange", start);
start();
