// The cases of a page that has no server.
const searchable = (text) => text.replace(/[*_`]/g, "").replace(/\s+/g, " ").trim().toLowerCase();
const searched = (item) => (item.searched ??= searchable([
  item.id, item.question, item.reference, item.reason, ...item.scores.map((score) => score[4]),
  new DOMParser().parseFromString(item.response ?? "", "text/html").body.textContent,
  ...(item.steps ?? []).map((step) => `${step.name} ${step.arguments.flat().join(" ")}`),
  item.data === null ? "" : JSON.stringify(item.data),
].join("\n")));
let searchedTexts;

function matching(query) {
  const text = searchable(query.q ?? "");
  const inContext = text && (searchedTexts ??= data.texts.map(searchable)).map((context) => context.includes(text));
  const chosen = Object.keys(data.options).filter((name) => query[name]);
  return data.cases.filter((item) => chosen.every((name) => [item[name]].flat().includes(query[name])) &&
    (!text || item.contexts.some((index) => inContext[index]) || searched(item).includes(text)));
}

browse({
  about: data.about,
  find(query, start, count) {
    const rows = matching(query);
    return { rows: rows.slice(start, start + count), matches: rows.length, total: data.cases.length, options: data.options };
  },
  open(query) {
    const own = data.cases.filter((each) =>
      [each.id, each.golden].includes(query.case) && (query.of ?? each.run) === each.run && Number(query.repeat ?? each.repeat) === each.repeat);
    const item = own.find((each) => each.change) ?? own[0];
    const rows = matching(query);
    const at = rows.indexOf(item);
    const contexts = item?.contexts.map((index) => data.texts[index]);
    return item && { item: { ...item, contexts }, before: rows[at - 1], after: at >= 0 && rows[at + 1] };
  },
});
