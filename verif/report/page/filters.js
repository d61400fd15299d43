// Which cases a view lists and in what order, and the fields that say so.

const fields = byId("filters").elements;
const UNEXPLAINED = "unexplained";

// Cases without the number come last. Two infinities give NaN, which `||` takes for a tie.
const largest = (key) => (a, b) => (b[key] ?? -1) - (a[key] ?? -1);
const gravest = (a, b) =>
  a.rank - b.rank || a.groupPosition - b.groupPosition || largest("relative")(a, b) || 0;
const ORDERS = {
  "": { label: "gravest first", compare: gravest },
  error: {
    label: "largest relative error",
    compare: (a, b) => largest("relative")(a, b) || largest("share")(a, b) || gravest(a, b),
  },
  share: { label: "most wrong elements", compare: (a, b) => largest("share")(a, b) || gravest(a, b) },
  id: { label: "id", compare: (a, b) => (a.id < b.id ? -1 : 1) },
};

// For each list of the form, its values and their labels.
function choicesOfFields() {
  const named = (names) => names.map((name) => [name, name]);
  const byStatus = groupBy(cases, ({ status }) => status);
  const faults = distinct("faults");
  const filters = {
    status: report.statuses.filter((status) => byStatus.has(status))
      .map((status) => [status, `${status} (${byStatus.get(status).length})`]),
    op: named(distinct("op")),
    dtype: named(usedTypes),
    cause: named(distinct("cause")),
    group: report.groups.map(({ key, operators, title }) =>
      [key, `${key}. ${operatorList(operators)}: ${title}`.slice(0, 100)]),
    fault: named(faults.length ? [...faults, UNEXPLAINED] : []),
    waiver: report.record.waivers.map(({ reason }, index) =>
      [String(index + 1), `${index + 1}. ${reason}`.slice(0, 100)]),
  };
  return {
    ...Object.fromEntries(Object.entries(filters).map(
      ([name, options]) => [name, new Map([["", "all"], ...options])])),
    sort: new Map(Object.entries(ORDERS).map(([name, { label }]) => [name, label])),
  };
}

const choices = choicesOfFields();

function casesOf(view) {
  const text = view.text?.trim().toLowerCase();
  const exact = ["status", "op", "dtype", "cause", "group", "waiver"].filter((name) => view[name]);
  const hasFault = ({ failed, faults }) =>
    (view.fault === UNEXPLAINED ? failed && !faults.length : faults.includes(view.fault));
  return cases.filter((entry) =>
    exact.every((name) => entry[name] === view[name])
    && (!view.fault || hasFault(entry))
    && (!text || entry.id.toLowerCase().includes(text) || entry.searched.includes(text)),
  ).sort(ORDERS[view.sort ?? ""].compare);
}

// An address may have been typed, or made for another report.
function isKnown([name, value]) {
  if (name === "case") return caseById.has(value);
  if (name === "page") return /^[1-9]\d*$/.test(value);
  return name === "text" || (Object.hasOwn(choices, name) && choices[name].has(value));
}

function setFields(view) {
  for (const field of fields) {
    const value = view[field.name] ?? "";
    if (field.name && field.value !== value) field.value = value;
  }
}

function showFilters() {
  for (const [name, options] of Object.entries(choices)) {
    fields[name].append(...[...options].map(([value, label]) => new Option(label, value)));
    fields[name].parentNode.hidden = options.size === 1;
  }
  const form = byId("filters");
  const apply = (how) => go(addressOf(Object.fromEntries(new FormData(form))), how);
  form.onchange = ({ target }) => { if (target !== fields.text) apply(); };
  // A search is one step of the history, however many letters it has.
  let typedAddress;
  fields.text.oninput = () => {
    apply({ replace: location.hash === typedAddress });
    typedAddress = fields.text.value ? location.hash : undefined;
  };
  form.onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () => go(addressOf({}));
}
