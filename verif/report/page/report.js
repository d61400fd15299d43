
// Fills the page. Only one page of cases exists at a time, and a case is drawn when it is opened.

const PAGE_SIZE = 50;
const OPEN_DIAGNOSES = 3;
const byId = (id) => document.getElementById(id);
const code = (text) => element("code", {}, text);
const link = (onclick, ...text) => element("button", { className: "link", onclick }, ...text);
const report = JSON.parse(byId("data").textContent);
const filters = byId("filters").elements;
const tone = ({ failed, status }) =>
  (failed ? "fail" : ["pass", "tolerated"].includes(status) ? status : "neither");
const distinct = (key) => [...new Set(report.cases.map((entry) => entry[key]).filter(Boolean))];
const types = ((used) => report.dtypes.filter((type) => used.includes(type)))(distinct("dtype"));
const explained = report.diagnosis.map((finding) => new Set(finding.cases));
let matching = [];
let page = 0;
let applied;

function showFacts() {
  const { device, format, answer, version } = report;
  const facts = [
    device && `Device ${device}`,
    format ? `${format} models` : "Primary answers",
    answer && `held to the answer ${answer}`,
    `opverif ${version}`,
  ];
  byId("facts").textContent = facts.filter(Boolean).join(" \u00b7 ");
  byId("caveats").append(...report.caveats.map((line) => element("p", {}, line)));
  byId("hashes").append(terms(Object.entries(report.suite).map(([op, hash]) => [op, code(hash)])));
}

function terms(pairs) {
  const parts = pairs.map(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]);
  return element("dl", {}, ...parts.flat());
}

function showMatrix() {
  const tallies = new Map();
  for (const entry of report.cases) {
    const key = `${entry.op} ${entry.dtype}`;
    if (!tallies.has(key)) tallies.set(key, { fail: 0, tolerated: 0, pass: 0, neither: 0 });
    tallies.get(key)[tone(entry)]++;
  }
  const signs = { fail: "\u2715", tolerated: "\u2248", pass: "\u2713", neither: "\u25cb" };
  function cell(op, dtype) {
    const tally = tallies.get(`${op} ${dtype}`);
    const present = Object.keys(signs).filter((kind) => tally?.[kind]);
    return element("td", {}, tally && element("button", {
      className: present[0],
      ariaLabel: `${op} ${dtype}: ${present.map((kind) => `${tally[kind]} ${kind}`).join(", ")}`,
      onclick: () => jump({ op, dtype, status: tally.fail ? "failures" : "" }),
    }, present.map((kind) => signs[kind] + tally[kind]).join(" ")));
  }
  const heads = ["", ...types, "suite hash"].map((text) => element("th", { scope: "col" }, text));
  const rows = distinct("op").map((op) => element("tr", {},
    element("th", { scope: "row" }, op),
    ...types.map((dtype) => cell(op, dtype)),
    element("td", { title: report.suite[op] }, code(report.suite[op].slice(0, 12)))));
  byId("matrix").append(
    element("thead", {}, element("tr", {}, ...heads)), element("tbody", {}, ...rows));
}

function showAccuracy() {
  const short = (number) => String(Number(number.toPrecision(3))).replace(/^(-?\d{7,})$/,
    (digits) => Number(digits).toExponential());
  const heads = ["operator", "type", "cases", "worst error", "mean error", "unit", "exact", "not finite"];
  const rows = report.accuracy.map((row) => element("tr", {},
    element("th", { scope: "row" }, row.op),
    ...[
      row.dtype, String(row.cases),
      row.worst_error ? link(() => jump({ text: row.worst_case }), short(row.worst_error)) : "0",
      short(row.mean_error), row.unit, row.exact, String(row.not_finite),
    ].map((content) => element("td", {}, content))));
  byId("accuracy").append(
    element("thead", {}, element("tr", {}, ...heads.map((text) => element("th", { scope: "col" }, text)))),
    element("tbody", {}, ...rows));
}

function findingNode(finding) {
  const noun = finding.tolerated ? "differences" : "failures";
  const fault = report.diagnosis.indexOf(finding);
  const address = finding.report;
  return element("div", { className: "finding" },
    element("p", {}, element("strong", {}, finding.explanation), ": ",
      link(() => jump({ fault }), `explains ${finding.explains} of ${finding.failures} ${noun}`)),
    note("Fault ", code(finding.fault), `, in ${finding.dtypes.join(", ")}`),
    ...finding.indistinguishable.map((twin) =>
      note("Cannot be told apart from ", code(twin.fault), `: ${twin.explanation}`)),
    address && note("Public report: ", /^https?:\/\//.test(address)
      ? element("a", { href: address, rel: "noreferrer" }, address) : address));
}

function patternNodes({ remainder, shared, smallest, rerun, tolerated }) {
  return [
    remainder && element("p", { className: "finding" }, remainder),
    terms([
      [`${tolerated ? "Tolerated" : "Failing"} cases share`,
        shared.join("; ") || "nothing that sets them apart"],
      ["Smallest", link(() => jump({ text: smallest }), code(smallest))],
      ["Rerun", code(rerun)],
    ]),
  ];
}

function showDiagnosis() {
  byId("diagnosis").hidden = !report.diagnosed.length;
  for (const [index, pattern] of report.diagnosed.map((at) => report.patterns[at]).entries()) {
    const findings = report.diagnosis.filter(({ op, tolerated = false }) =>
      op === pattern.op && tolerated === pattern.tolerated);
    const brief = findings[0]?.explanation ?? pattern.remainder;
    byId("diagnosis").append(element("details", { open: index < OPEN_DIAGNOSES },
      element("summary", {},
        element("strong", {}, pattern.title), element("span", { className: "note" }, brief)),
      ...findings.map(findingNode), ...patternNodes(pattern)));
  }
}

function showFilters() {
  const named = (names) => names.map((name) => [name, name]);
  const choices = {
    status: [["fail or missing", "failures"], ...named(distinct("status"))],
    op: named(distinct("op")),
    dtype: named(types),
    cause: named(distinct("cause")),
    fault: [
      ...report.diagnosis.map(({ op, fault, tolerated }, index) =>
        [`${op}: ${fault}${tolerated ? " (tolerated)" : ""}`, index]),
      ["unexplained", "none"],
    ],
  };
  for (const [name, options] of Object.entries(choices)) {
    filters[name].append(...[["all", ""], ...options].map((option) => new Option(...option)));
  }
  byId("filters").oninput = byId("filters").onchange = applyFilters;
  byId("filters").onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => setFilters({});
  byId("previous").onclick = () => turnTo(page - 1);
  byId("next").onclick = () => turnTo(page + 1);
}

function setFilters(values) {
  for (const field of filters) if (field.name) field.value = values[field.name] ?? "";
  applyFilters();
}

function jump(values) {
  setFilters(values);
  byId("list").focus();
  byId("list").scrollIntoView();
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(byId("filters")));
  // Leaving the search field fires an event too, and must not replace the row being clicked.
  if (applied === JSON.stringify(chosen)) return;
  applied = JSON.stringify(chosen);
  const { status, fault } = chosen;
  const text = chosen.text.trim().toLowerCase();
  const hasFault = ({ id, failed }) => (fault === "none"
    ? failed && !explained.some((cases) => cases.has(id)) : explained[fault].has(id));
  matching = report.cases.filter((entry) =>
    (!status || (status === "failures" ? entry.failed : entry.status === status))
    && ["op", "dtype", "cause"].every((key) => !chosen[key] || entry[key] === chosen[key])
    && (!fault || hasFault(entry))
    && (!text || [entry.id, ...entry.reasons].some((line) => line.toLowerCase().includes(text))));
  showPage(0);
}

const hasPage = (number) => number >= 0 && number * PAGE_SIZE < matching.length;

function turnTo(number) {
  if (hasPage(number)) showPage(number);
}

function showPage(number) {
  page = number;
  const first = page * PAGE_SIZE;
  const shown = matching.slice(first, first + PAGE_SIZE);
  byId("range").textContent = shown.length
    ? `${first + 1}\u2013${first + shown.length} of ${matching.length}` : "No case matches";
  // A button that is really disabled would drop the keyboard's focus.
  byId("previous").ariaDisabled = !hasPage(page - 1);
  byId("next").ariaDisabled = !hasPage(page + 1);
  byId("cases").replaceChildren(...shown.map(caseNode));
  if (shown[0]?.failed) byId("cases").firstChild.open = true;
}

function caseNode(entry) {
  const node = element("details", {}, element("summary", {},
    element("span", { className: `status ${tone(entry)}` }, entry.status),
    code(entry.id),
    element("span", { className: "note" }, entry.cause ?? entry.answer)));
  node.addEventListener("toggle", async () => node.append(await detailNode(entry)), { once: true });
  return node;
}

async function detailNode(entry) {
  const findings = report.diagnosis.filter((_, index) => explained[index].has(entry.id));
  return element("div", { className: "detail" },
    element("p", { className: "reasons" }, entry.reasons.join("\n")),
    entry.answer && note(`${entry.status === "pass" ? "Fits" : "Closest to"} the answer ${entry.answer}`),
    ...findings.map(({ fault, explanation }) => note("Reproduced by ", code(fault), `: ${explanation}`)),
    ...(entry.picture ? await pictureNodes(entry.picture) : []),
    entry.picture === null && note(
      `No picture. The ${report.most_pictures} smallest failures get one, if the type is right.`));
}

showFacts();
showMatrix();
showDiagnosis();
showAccuracy();
showFilters();
setFilters({ status: report.cases.some((entry) => entry.failed) ? "failures" : "" });
