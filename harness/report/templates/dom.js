"use strict";
// Users' text enters a page as text nodes. The one exception is a response, which comes as escaped HTML.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// `given` is a class name, or the element's properties.
function element(tag, given, ...children) {
  const node = Object.assign(document.createElement(tag), typeof given === "string" ? given && { className: given } : given);
  node.append(...children.flat().filter((child) => child || child === 0));
  if (node.dir === "auto" && !node.matches("input, textarea")) orient(node);
  return node;
}

// A browser goes by the first letter, which in Arabic or Hebrew is often that of a product's Latin name.
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}]/u;
function orient(node) {
  if (!RIGHT_TO_LEFT.test(node.textContent)) return;
  const words = node.textContent.match(/\p{L}+/gu) ?? [];
  if (5 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length) node.dir = "rtl";
}
document.querySelectorAll("[dir=auto]:not(input)").forEach(orient);

const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const pill = (kind, text = kind) => element("span", `pill ${kind}`, text);
const button = (text, onclick, className = "") => element("button", { type: "button", onclick, className }, text);
const prose = (className, ...children) => element("div", { className, dir: "auto" }, ...children);
// One of our own sentences runs left to right, whatever it quotes.
const sentence = (className, text) => element("div", { className, dir: "ltr" },
  text.split(/("[^"]*")/).map((part, index) => (index % 2 ? ['"', element("bdi", { dir: "auto" }, part.slice(1, -1)), '"'] : [part])).flat());
const section = (title, hint, ...children) =>
  element("section", "card", element("h3", "", title, hint && element("small", "", hint)), ...children);

function table(columns, rows) {
  const head = element("thead", "", element("tr", "", columns.map((name) => element("th", "", name))));
  const body = rows.map((row) => element("tr", "", row.map((cell) => element("td", "", typeof cell === "string" ? prose("", cell) : cell))));
  return element("div", "scroll", element("table", "", head, element("tbody", "", body)));
}

// A view's state is in its address, so that it can be reloaded and sent.
const state = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const address = (values) => `#${new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0))}`;

function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    if (event.target.closest("dialog")) return;
    if (event.target.closest("input:not([type=checkbox]), textarea, select")) return void (event.key === "Escape" && event.target.blur());
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
