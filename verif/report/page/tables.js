// The matrix of operators and types, and the accuracy datasheet.

// A table of hundreds of links is one stop of the Tab key, and the arrow keys move within it.
function linkGrid(grid) {
  const links = [...grid.querySelectorAll("a")];
  let current = links[0];
  for (const link of links) link.tabIndex = link === current ? 0 : -1;
  grid.addEventListener("focusin", ({ target }) => {
    current.tabIndex = -1;
    current = Object.assign(target, { tabIndex: 0 });
  });
  grid.onkeydown = (event) => {
    const move = arrowOf(event);
    if (!move) return;
    event.preventDefault();
    let cell = event.target.closest("td, th");
    do {
      cell = grid.rows[cell.parentNode.rowIndex + move[0]]?.cells[cell.cellIndex + move[1]];
    } while (cell && !cell.querySelector("a"));
    cell?.querySelector("a").focus();
  };
  return element("div", { className: "scroll" }, grid);
}

const arrowHint = () => span("on-screen", " A link lists its cases; the arrow keys move between links.");
const countOf = (entries, kind) => entries.filter((entry) => entry.kind === kind).length;

// By their gravest failure, then by how many cases failed, are missing, are tolerated or are waived.
function worstOperatorsFirst() {
  const operators = [...groupBy(cases, ({ op }) => op)].map(([op, entries]) => {
    const gravest = entries.reduce((least, { failed, group }) =>
      (failed ? Math.min(least, groups.get(group)?.rank ?? Infinity) : least), Infinity);
    const counts = ["fail", "missing", "tolerated", "waived"].map((kind) => -countOf(entries, kind));
    return { op, entries, order: [gravest, ...counts] };
  });
  return operators.sort((a, b) =>
    a.order.map((value, i) => value - b.order[i]).find(Boolean) ?? a.op.localeCompare(b.op));
}

function tallyLink(view, entries) {
  if (!entries) return "";
  const counts = Object.keys(KINDS).map((kind) => [kind, countOf(entries, kind)])
    .filter(([, count]) => count);
  const words = counts.map(([kind, count]) => `${count} ${KINDS[kind].word}`).join(", ");
  const title = `${Object.values(view).join(" ")}: ${words}`;
  const tallies = counts.flatMap(([kind, count]) => [" ", span(kind, KINDS[kind].sign + count)]);
  return Object.assign(viewLink(view, ...tallies.slice(1)),
    { className: `tally ${counts[0][0]}`, title, ariaLabel: title });
}

function showMatrix(operators) {
  const rows = operators.map(({ op, entries }) => {
    const byType = groupBy(entries, ({ dtype }) => dtype);
    return [
      viewLink({ op }, op),
      ...usedTypes.map((dtype) => tallyLink({ op, dtype }, byType.get(dtype))),
    ];
  });
  const keys = Object.entries(KINDS).filter(([kind]) => countOf(cases, kind))
    .map(([, { sign, word }]) => `${sign}\u00a0${word}`);
  byId("matrix").classList.toggle("few-types", usedTypes.length <= 2);
  fill("matrix",
    note(`${counted(rows.length, "operator")}, worst first. ${keys.join("; ")}.`, arrowHint()),
    linkGrid(table(["operator", ...usedTypes], rows)));
}

function showAccuracy(operators) {
  if (!report.accuracy.length) return;
  const byOperator = groupBy(report.accuracy, ({ op }) => op);
  const rows = operators.flatMap(({ op }) => byOperator.get(op) ?? []).map((row) => [
    row.op, row.dtype, row.cases,
    row.worst && viewLink(
      { op: row.op, dtype: row.dtype, case: row.worst_case }, numberText(row.worst, 3)),
    numberText(row.mean, 3), row.unit, row.exact, row.not_finite,
  ]);
  const heads = ["operator", "type", "cases", "worst error", "mean error", "unit", "exact", "not finite"];
  fill("accuracy",
    note("Every result of the right shape and type, passes included, against the expected value.",
      span("on-screen", " The worst error leads to its case.")),
    linkGrid(table(heads, rows)));
}
