// Building blocks, and numbers as text.

const byId = (id) => document.getElementById(id);
const present = (children) => children.filter((child) => child || child === 0);

// Strings become text nodes, so nothing in a report is ever parsed as markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

const note = (...children) => element("p", { className: "note" }, ...children);
const code = (text) => element("code", {}, text);
const span = (className, ...children) => element("span", { className }, ...children);
const codeLines = (lines) => lines.map((line) => element("p", {}, code(line)));
const printout = (lines) => element("pre", {}, lines.join("\n"));
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// Each row is a label and its contents.
function terms(rows) {
  return element("dl", {}, ...present(rows).map(([label, ...contents]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, ...contents))));
}

// The first cell of a row is its heading, and a cell may be a list of nodes.
function table(heads, rows) {
  const cell = (content, column) =>
    element(column ? "td" : "th", column ? {} : { scope: "row" }, ...[content].flat());
  return element("table", {},
    element("thead", {},
      element("tr", {}, ...heads.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell)))));
}

function fill(id, ...children) {
  byId(id).hidden = false;
  byId(id).append(...present(children));
}

function moveTo(node, focused) {
  focused.focus({ preventScroll: true });
  node.scrollIntoView();
}

function numberText(value, digits = 9) {
  if (typeof value === "bigint") return String(value);
  if (Object.is(value, -0)) return "-0";
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  const isLong = size >= 10 ** Math.max(digits, 5) || (size > 0 && size < 1e-4);
  return isLong ? rounded.toExponential() : String(rounded);
}

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// The rows and columns that a key moves by. Alt and an arrow stays the browser's Back or Forward.
const arrowOf = (event) => !event.altKey && !event.metaKey && ARROWS[event.key];
