// The fields of a golden in a form. Each format turns a value into text, and back.
const TEXT = { show: (value) => value ?? "", read: (text) => text.trim() || null };
const NUMBER = { show: (value) => value ?? "", read: (text) => (text.trim() ? Number(text) || text : null) };
const JSON_VALUE = { show: (value) => (value == null ? "" : JSON.stringify(value, null, 2)), read: (text) => (text.trim() ? JSON.parse(text) : null), isJson: true };
const JSON_LIST = { ...JSON_VALUE, read: (text) => JSON_VALUE.read(text) ?? [] };
const list = (between) => ({
  show: (value) => [value ?? []].flat().join(between),
  read: (text) => text.split(between.trim() || between).map((part) => part.trim()).filter(Boolean),
});
const LINES = list("\n");
// An item to a line: a text as it is, and anything else as JSON.
const ITEMS = {
  show: (value) => [value ?? []].flat().map(written).join("\n"),
  read: (text) => LINES.read(text).map((line) => (line.startsWith("{") ? JSON.parse(line) : line)),
};

const FIELDS = {
  user_input: { title: "Question" },
  reference: { title: "The right answer", hint: "one fact to a sentence, and only what an answer must have" },
  expect: { title: "The right behaviour", options: ["answer", "abstain", "refuse"] },
  reference_contexts: { title: "Evidence", hint: "quotations, with an empty line between them", format: list("\n\n") },
  must_include: { title: "Must include", hint: "a phrase to a line", format: LINES },
  must_not_include: { title: "Must not include", hint: "a phrase to a line", format: LINES },
  tags: { title: "Tags", hint: "with commas between them", format: list(", ") },
};
// These are folded away where a golden does not have them.
const RARER_FIELDS = {
  expected_facts: { title: "Expected facts", hint: "a phrase to a line", format: LINES },
  min_score: { title: "The share of the facts that passes", hint: "from 0 to 1", format: NUMBER },
  also_correct: { title: "Also correct", hint: "an answer to a line", format: LINES },
  preferably_includes: { title: "Preferably includes", hint: "a phrase to a line", format: LINES },
  reference_context_ids: { title: "Catalog entries", hint: "an id to a line", format: LINES },
  criteria: { title: "Criteria", hint: "one to a line", format: ITEMS },
  expected_tools: { title: "Expected tools", hint: 'a name, or {"name": …, "arguments": …}, to a line', format: { ...ITEMS, read: (text) => (text.trim() ? ITEMS.read(text) : null) } },
  forbidden_tools: { title: "Forbidden tools", hint: "a name to a line, with * for any text", format: LINES },
  max_tool_calls: { title: "The most tool calls", format: NUMBER },
  history: { title: "History", hint: 'JSON: [{"role": "user", "content": …}, …]', format: JSON_LIST },
  turns: { title: "Turns", hint: 'JSON: [{"user_input": …, "reference": …}, …]', format: JSON_LIST },
  data: { title: "Data", hint: "JSON", format: JSON_VALUE },
  expected: { title: "Expected result", hint: "JSON", format: JSON_VALUE },
  reason: { title: "Why this golden exists" },
};

// The server names a field as its file does, and a form by its title. A word that is no name in code is left alone.
const inFormsWords = (message) => message.replace(/`(\w+)`|\b(\w+_\w+)\b/g, (whole, quoted, bare) => {
  const title = { ...FIELDS, ...RARER_FIELDS }[quoted ?? bare]?.title;
  return title ? `"${title}"` : whole;
}).replace(" (or question, or input)", "");

// Gives the form's rows and inputs by name, and a function for the values that differ from those at the start.
function fieldsOf(golden, fields) {
  const [inputs, rows] = [{}, {}];
  for (const [name, { title, hint, options, format = TEXT }] of Object.entries(fields)) {
    const input = options ? element("select", { name }, options.map((value) => new Option(value, value)))
      : element("textarea", { name, dir: "auto", rows: 1, className: format.isJson ? "json" : "" });
    input.value = format.show(golden[name] ?? options?.[0]);
    inputs[name] = Object.assign(input, { atStart: input.value });
    rows[name] = element("label", "field", element("span", "", title, hint && element("small", "", ` ${hint}`)), input);
  }
  function valueOf(name) {
    try {
      return (fields[name].format ?? TEXT).read(inputs[name].value);
    } catch (error) {
      throw new Error(`${fields[name].title}: that is not JSON (${error.message}).`);
    }
  }
  const changes = () => Object.fromEntries(Object.keys(inputs).filter((name) => inputs[name].value !== inputs[name].atStart).map((name) => [name, valueOf(name)]));
  return { rows, inputs, changes, isEdited: () => Object.values(inputs).some((input) => input.value !== input.atStart) };
}
