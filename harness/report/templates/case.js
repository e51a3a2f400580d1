// One case: the conversation, the answers side by side, the contexts and the scores.

// A text with each [start, end, class, claim] marked. Offsets count characters, and a string counts UTF-16 units.
function marked(text, marks) {
  const characters = [...text];
  const edges = [...new Set([0, characters.length, ...marks.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  return prose("text written", edges.slice(1).map((end, index) => {
    const part = characters.slice(edges[index], end).join("");
    const over = marks.filter((mark) => mark[0] <= edges[index] && end <= mark[1]);
    if (!over.length) return part;
    const node = element("mark", [...new Set(over.map((mark) => mark[2]))].join(" "), part);
    node.dataset.claims = over.map((mark) => mark[3]).join(" ");
    return node;
  }));
}

// Each paragraph has a direction of its own, and code runs left to right.
function answer(html) {
  const node = element("div", { className: "text answer", dir: "auto", innerHTML: html });
  for (const block of node.querySelectorAll("p, li, td, th, h1, h2, h3, h4")) orient(Object.assign(block, { dir: "auto" }));
  for (const code of node.querySelectorAll("pre, code")) code.dir = "ltr";
  return node;
}

// A response as rendered, with a switch to the characters that were written.
function responseViews({ response, as_written: source }) {
  let shown = answer(response);
  const change = button("Show as written", () => {
    const isSource = change.textContent === "Show as written";
    shown.replaceWith(shown = answer(isSource ? source : response));
    change.textContent = isSource ? "Show as rendered" : "Show as written";
  }, "small");
  return [shown, source && change];
}

function legend(marks) {
  const meanings = { evidence: "the golden's evidence, or support for a claim", deciding: "decided a claim that failed", citation: "cited" };
  const used = Object.keys(meanings).filter((kind) => (marks?.contexts ?? []).flat().some((mark) => mark[2] === kind));
  return used.length > 0 && element("p", "legend quiet", used.map((kind) => element("span", "key", element("i", kind), ` ${meanings[kind]}`)));
}

function conversation(item) {
  const turns = [...item.history, ["user", item.question]];
  return section(item.history.length ? "Conversation" : "Question", null,
    turns.map(([role, text], index) => prose(`written turn ${role} ${index === item.history.length ? "asked" : ""}`, text)),
    item.data !== null && element("pre", "text", JSON.stringify(item.data, null, 2)));
}

// Of a long value, only the part between what both begin and end with is marked.
function differing(value, other, kind) {
  const [own, theirs] = [[...value], [...(other ?? "")]];
  let [start, end] = [0, 0];
  const most = own.length > 30 ? Math.min(own.length - 1, theirs.length) : 0;
  while (start < most && own[start] === theirs[start]) start += 1;
  while (start + end < most && own.at(-1 - end) === theirs.at(-1 - end)) end += 1;
  const part = (from, to) => own.slice(from, to).join("");
  return [part(0, start), element("mark", kind, part(start, own.length - end)), part(own.length - end, own.length)];
}

function callText(name, own, other, wrong, kind) {
  const missing = (wrong ?? []).filter((key) => !own.some(([given]) => given === key)).map((key) => [key, "(missing)"]);
  const parts = [...own, ...missing].map(([key, value]) => {
    if (!wrong?.includes(key)) return [`${key}=${value}`];
    return value.length > 30 ? [`${key}=`, ...differing(value, Object.fromEntries(other ?? [])[key], kind)] : [element("mark", kind, `${key}=${value}`)];
  });
  return element("code", { dir: "ltr" }, element(wrong?.length === 0 ? "mark" : "strong", wrong?.length === 0 ? kind : "", name),
    "(", parts.flatMap((part, index) => (index ? [", ", ...part] : part)), ")");
}

function stepList(steps) {
  const step = ({ name, arguments: given, expected, wrong, earlier }) => element("li", "",
    callText(name, given, expected, wrong, "contradicted"), earlier && element("small", "", " in an earlier turn"),
    expected && wrong.length > 0 && element("div", "quiet", "expected: ", callText(name, expected, given, wrong, "supported")));
  return steps.length ? element("ol", "calls", steps.map(step)) : prose("quiet", "No tool was called.");
}

const toolSteps = (item) => item.steps && section("Tool calls", null, stepList(item.steps));

function expectations(item) {
  const rest = Object.entries(item.expects).map(([name, value]) =>
    prose("", element("span", "quiet", `${name.replaceAll("_", " ")}: `), [value].flat().map(written).join("; ")));
  const marks = item.marks?.reference ?? [];
  return (item.reference || rest.length > 0) && section(item.reference ? "Reference" : "Expected",
    marks.length > 0 && "what the response lacks is marked", item.reference && marked(item.reference, marks), rest);
}

function followClaims(response, root) {
  const follow = (event) => {
    const claim = event.target.closest("mark[data-claim]")?.dataset.claim;
    if (claim === undefined || (event.key && event.key !== "Enter")) return;
    for (const node of root.querySelectorAll(".chosen")) node.classList.remove("chosen");
    const passages = root.querySelectorAll(`mark[data-claims~="${claim}"]`);
    for (const node of [...response.querySelectorAll(`[data-claim="${claim}"]`), ...passages]) node.classList.add("chosen");
    passages[0]?.scrollIntoView({ block: "nearest" });
    response.querySelector("small").textContent = passages.length ? "its deciding passage is outlined" : "the judge named no passage for it";
  };
  response.addEventListener("click", follow);
  response.addEventListener("keydown", follow);
}

// It has nothing of the scores unless `item` does, so blind labelling shows it too.
function exchange(item) {
  const response = item.response !== null && section(`Response${item.truncated ? ", cut off at the token limit" : ""}`,
    item.checked && "click a claim to see its deciding passage", responseViews(item));
  const others = (item.others ?? []).map((other) => section([`In ${other.run} `, other.outcome && pill(other.outcome)], null,
    other.is_same ? prose("quiet", "The same answer.") : other.response && answer(other.response),
    other.steps && stepList(other.steps), other.note && sentence("quiet", other.note)));
  const contexts = item.contexts.map((text, rank) => {
    const node = section(item.kinds[rank], item.ids?.[rank], marked(text, item.marks?.contexts[rank] ?? []));
    node.dataset.context = rank;
    return node;
  });
  const root = element("div", "exchange",
    element("div", "stack", conversation(item), toolSteps(item), response, others, expectations(item), evidence(item)),
    contexts.length > 0 && element("div", "stack", legend(item.marks), contexts));
  if (response) followClaims(response, root);
  return root;
}

function evidence(item) {
  if (!item.evidence?.length) return null;
  const lost = item.deepest ? `missed; all is in the top ${item.deepest}` : "missed";
  return section("The golden's evidence", null, item.evidence.map(([text, rank]) =>
    element("div", "quotation", pill(rank ? "found" : "missed", rank ? `rank ${rank}` : lost), prose("written", text))));
}

function scoreTables(item, about) {
  const scores = item.scores.map(([name, status, value, passed, reason, judge, chance]) => [
    element("span", "", name, element("small", "", about[name])),
    element("span", "whole", value === null ? status.replace("_", " ") : value.toFixed(2)),
    passed !== null && pill(passed ? "passed" : "failed"),
    chance !== null && element("span", "whole", `${Math.round(chance * 100)}%`, element("small", "", "would pass it")),
    element("div", "", sentence("", reason), judge && element("small", "", `Judge: ${judge}`)),
  ]);
  const verdicts = item.scores.flatMap(([name, , , , , , , claims]) =>
    claims.map(([verdict, text, passages]) => [name, pill(verdict), text, passages.join(" … ")]));
  return [
    section("Scores", null, table(["Metric", "Value", "", "Chance that a person passes it", "Reason"], scores)),
    verdicts.length > 0 && section("Verdicts", null, table(["Metric", "Verdict", "Claim", "Deciding passage"], verdicts)),
  ];
}

const caseName = (item) => (item.repeat ? `${item.id}, repeat ${item.repeat}` : item.id);
const badges = (item) => [item.change && pill(item.change), item.tally && pill("", item.tally), item.cause && pill("cause", item.cause), ...item.flags.map((flag) => pill("flag", flag))];

function caseView(item, about) {
  const isBad = ["failed", "error", "missed"].includes(item.outcome);
  return element("article", "case stack",
    element("h2", { tabIndex: -1 }, pill(item.outcome), element("span", { dir: "auto" }, caseName(item)), badges(item),
      item.others.length > 0 && element("small", "", `in ${item.run}`)),
    item.reason && sentence(`note ${isBad ? "bad" : "warn"}`, item.reason),
    item.language && prose("note warn", item.language),
    exchange(item), scoreTables(item, about));
}
