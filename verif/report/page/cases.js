// The list. Only one page of cases exists at a time, and a case is drawn when it is opened.

const PAGE_SIZE = 50;
let listed = { rows: new Map() };

const sizeText = (size, digits) => (Number.isFinite(size) ? numberText(size, digits) : "not finite");
// Rounded down, so that 100% means all.
const shareText = (share) => (share < 0.01 ? "<1%" : `${Math.floor(100 * share)}%`);

async function detailNode(entry) {
  const group = groups.get(entry.group);
  const picture = report.pictures[entry.id];
  return element("div", { className: "detail" },
    element("p", { className: "reasons" }, entry.reasons.join("\n")),
    terms([
      entry.answer && [entry.status === "pass" ? "fits" : "closest to", `the answer ${entry.answer}`],
      group && ["group", viewLink({ group: group.key }, `${group.key}. ${group.title}`)],
      ...entry.findings.map(({ fault, claim, twins }) => ["fault", code(fault), `: ${claim}`,
        ...Object.entries(twins).map(([twin, explanation]) =>
          note("Cannot be told apart from ", code(twin), `: ${explanation}`))]),
      entry.nodes.length > 0 && ["nodes", printout(entry.nodes)],
      entry.printed.length > 0 && ["printed", printout(entry.printed)],
      ...commandRows(entry),
    ]),
    ...(picture ? await pictureNodes(picture) : []),
    entry.can_picture && !picture && note(
      `No picture. The ${report.most_pictures} smallest failures get one, if the type is right.`));
}

function caseRow(entry) {
  const hasError = entry.share !== undefined;
  const summary = element("summary", { className: "row" },
    span(`status ${entry.kind}`, entry.status),
    code(entry.id),
    span("cause note", entry.cause),
    span("in-group note", entry.group),
    span("error", hasError && sizeText(entry.distance, 6)),
    span("relative", hasError && sizeText(entry.relative, 2)),
    span("share", hasError && shareText(entry.share)));
  const node = element("details", {}, summary);
  summary.onclick = async (event) => {
    event.preventDefault();
    await go(addressOf({ ...listed.view, case: node.open ? "" : entry.id }));
    node.scrollIntoView({ block: "nearest" });
  };
  let drawn;
  const draw = () => (drawn ??= detailNode(entry).then((detail) => node.append(detail)));
  return { node, summary, draw };
}

function rangeNodes(view, range, found) {
  if (found) return [range];
  const elsewhere = view.text ? casesOf({ text: view.text }).length : 0;
  const wider = viewLink({ text: view.text }, `${elsewhere} without the filters`);
  return elsewhere ? ["No case matches; ", wider] : ["No case matches"];
}

function leftOutText({ sort = "", page, ...filters }, range, shown) {
  const chosen = Object.entries(filters).map(([name, value]) => `${name} = ${value}`).join(", ");
  const rest = cases.length - shown;
  return `Cases ${range}${chosen && ` with ${chosen}`}; order: ${ORDERS[sort].label}. `
    + (rest ? `This copy leaves out the other ${rest} of the report's ${cases.length} cases, `
      + "which the HTML and JSON files list." : "No case is left out.");
}

function showPage(view, matching, page) {
  const first = (page - 1) * PAGE_SIZE;
  const shown = matching.slice(first, first + PAGE_SIZE);
  const range = `${shown.length ? `${first + 1}\u2013${first + shown.length}` : 0} of ${matching.length}`;
  byId("range").replaceChildren(...rangeNodes(view, range, shown.length));
  byId("left-out").textContent = leftOutText(view, range, shown.length);
  for (const [id, target] of [["previous", page - 1], ["next", page + 1]]) {
    const exists = target >= 1 && (target - 1) * PAGE_SIZE < matching.length;
    // A button that is really disabled would drop the keyboard's focus.
    byId(id).ariaDisabled = !exists;
    byId(id).onclick = () => exists && go(addressOf({ ...view, page: target > 1 && target }));
  }
  const group = groups.get(view.group);
  byId("chosen-group").replaceChildren(...present([group && groupNode(group, true)]));
  listed = { view, rows: new Map(shown.map((entry) => [entry.id, caseRow(entry)])) };
  byId("cases").replaceChildren(...[...listed.rows.values()].map(({ node }) => node));
}

// The opened case decides the page, and filters that would hide it give way.
function listFor({ case: opened, page = 1, ...filters }) {
  const matching = casesOf(filters);
  const place = matching.findIndex(({ id }) => id === opened);
  if (opened && place < 0) return listFor({ case: opened });
  const lastPage = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
  const number = opened ? Math.floor(place / PAGE_SIZE) + 1 : Math.min(Number(page), lastPage);
  return { view: { ...filters, page: number > 1 && number }, matching, page: number };
}

async function showView(asked, reveal) {
  const parts = Object.entries(asked).filter(([, value]) => value);
  const unknown = parts.filter((part) => !isKnown(part)).map((part) => part.join(" = "));
  byId("unknown").textContent = unknown.length
    ? `The address asks for ${unknown.join(", ")}, which this report does not have.` : "";
  const known = Object.fromEntries(parts.filter(isKnown));
  const { view, matching, page } = listFor(known);
  setFields(view);
  // Opening a case keeps the rows, and with them the keyboard's focus.
  if (!listed.view || addressOf(view) !== addressOf(listed.view)) showPage(view, matching, page);
  const opened = listed.rows.get(known.case);
  for (const row of listed.rows.values()) row.node.open = row === opened;
  await opened?.draw();
  if (!reveal) return;
  if (opened) moveTo(opened.node, opened.summary);
  else moveTo(byId("list"), byId("list").querySelector("h2"));
}
