"use strict";
// Users' text only ever enters the page as text nodes.
const { cases, texts } = JSON.parse(document.getElementById("data").textContent);
const [search, list, more, count] = ["search", "list", "more", "count"].map((id) => document.getElementById(id));
const filters = [...document.querySelectorAll("select[data-field]")];
const PAGE = 50;
let matches = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== null && child !== undefined));
  return node;
}

// A paragraph with each [start, end, class] marked. Offsets count characters, and a string counts UTF-16 units.
function marked(text, marks) {
  const characters = [...text];
  const part = (start, end) => characters.slice(start, end).join("");
  const node = element("p", "text");
  const edges = [...new Set([0, characters.length, ...marks.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  edges.slice(1).forEach((end, index) => {
    const start = edges[index];
    const kinds = new Set(marks.filter((mark) => mark[0] <= start && end <= mark[1]).map((mark) => mark[2]));
    node.append(kinds.size ? element("mark", [...kinds].join(" "), part(start, end)) : part(start, end));
  });
  return node;
}

function block(title, text, marks) {
  return element("div", "", element("h4", "", title), marked(text, marks ?? []));
}

function table(columns, rows) {
  const head = element("thead", "", element("tr", "", ...columns.map((name) => element("th", "", name))));
  const body = rows.map((row) => element("tr", "", ...row.map((cell) => element("td", "", cell))));
  return element("div", "scroll", element("table", "", head, ...body));
}

const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const pill = (kind, text = kind) => element("span", `pill ${kind}`, text);

function detail(item) {
  const { marks } = item;
  const { reference, ...others } = item.expects;
  const rest = Object.entries(others).map(([name, value]) => `${name}: ${written(value)}`).join("\n");
  const scores = item.scores.map(([name, status, value, passed, reason, judge, , chance]) => [
    name,
    value === null ? status.replace("_", " ") : value.toFixed(2),
    passed === null ? "" : pill(passed ? "passed" : "failed"),
    chance === null ? "" : chance.toFixed(2),
    judge ?? "",
    reason,
  ]);
  const verdicts = item.scores.flatMap(([name, , , , , , claims]) =>
    claims.map(([verdict, text, passages]) => [name, pill(verdict), text, passages.join(" … ")]));
  const response = `Response${item.truncated ? ", cut off at the token limit" : ""}${marks.response?.length ? " (what is wrong is marked)" : ""}`;
  return element("div", "case",
    item.reason ? element("p", "note warn", [item.cause, item.reason].filter(Boolean).join(": ")) : null,
    item.history.length ? block("Earlier turns", item.history.map(([role, text]) => `${role}: ${text}`).join("\n")) : null,
    block("Question", item.data === null ? item.question : `${item.question}\n${written(item.data)}`),
    element("div", "pair",
      item.before === null ? null : block("The baseline's response", item.before),
      item.response === null ? null : block(response, item.response, marks.response),
      reference ? block(`Reference${marks.reference?.length ? " (what the response lacks is marked)" : ""}`, reference, marks.reference) : null,
      rest ? block("Expected", rest) : null),
    element("div", "pair", ...item.contexts.map((index, rank) =>
      block(`Context ${rank + 1}${item.ids?.[rank] ? `: ${item.ids[rank]}` : ""}`, texts[index], marks.contexts[rank]))),
    element("h4", "", "Scores"),
    table(["Metric", "Value", "", "p_pass", "Judge", "Reason"], scores),
    verdicts.length ? element("h4", "", "Verdicts") : null,
    verdicts.length ? table(["Metric", "Verdict", "Claim", "Deciding passage"], verdicts) : null);
}

function row(item) {
  const name = item.repeat ? `${item.id} #${item.repeat}` : item.id;
  const note = element("span", "quiet", item.change ? pill(item.change) : null, " ", item.cause ?? "",
    item.label === null ? null : " (labelled)", item.unsure ? " (unsure)" : null);
  const node = element("details", "",
    element("summary", "", pill(item.outcome), element("span", "strong", name), element("span", "", item.question.slice(0, 300)), note));
  node.addEventListener("toggle", () => node.append(detail(item)), { once: true });
  return node;
}

function showMore() {
  const start = list.children.length;
  list.append(...matches.slice(start, start + PAGE).map(row));
  more.hidden = list.children.length >= matches.length;
  count.textContent = `${matches.length} of ${cases.length} cases`;
  return list.children[start];
}

function refresh() {
  const wanted = search.value.toLowerCase();
  const chosen = filters.filter((select) => select.value);
  matches = cases.filter((item) =>
    item.searched.includes(wanted) && chosen.every((select) => [item[select.dataset.field]].flat().includes(select.value)));
  list.replaceChildren();
  showMore();
}

const rank = { error: 0, failed: 1, unchecked: 2, passed: 3, undecided: 4 };
cases.sort((a, b) => (b.change === "broke") - (a.change === "broke") || rank[a.outcome] - rank[b.outcome]);
for (const item of cases) item.searched = [item.id, item.question, item.response, item.expects.reference].join("\n").toLowerCase();
for (const select of filters) {
  const values = new Set(cases.flatMap((item) => item[select.dataset.field] ?? []));
  for (const value of [...values].sort()) select.add(new Option(value, value));
  select.addEventListener("change", refresh);
}
for (const button of document.querySelectorAll("button[data-cause]")) {
  button.addEventListener("click", () => {
    for (const select of filters) select.value = button.dataset[select.dataset.field] ?? "";
    search.value = "";
    refresh();
    search.focus();
  });
}
search.addEventListener("input", refresh);
more.addEventListener("click", () => showMore().firstChild.focus());
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
refresh();
