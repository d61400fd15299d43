// What was tested, against what, and with which exceptions.

const MOST_ROWS_UNFOLDED = 6;

function foldedTable(id, summary, heads, rows) {
  return element("details", { id, className: "exceptions", open: rows.length <= MOST_ROWS_UNFOLDED },
    element("summary", {}, summary), element("div", { className: "scroll" }, table(heads, rows)));
}

function waiverTable(waivers) {
  const total = waivers.reduce((sum, { waived }) => sum + waived, 0);
  const rows = waivers.map(({ reason, scope, limits, waived }, index) => [
    index + 1, reason,
    scope.length ? codeLines(scope) : "every case",
    limits.length ? codeLines(limits) : "none stated",
    waived && viewLink({ waiver: index + 1 }, waived),
  ]);
  const summary = `${counted(waivers.length, "waiver")}, for ${counted(total, "case")}`;
  return foldedTable("waivers", summary, ["", "reason", "covers", "limits", "waived"], rows);
}

function toleranceTable(tolerances) {
  const rows = tolerances.map(({ reason, op, types, amounts }, index) =>
    [index + 1, reason, op, types, codeLines(amounts)]);
  const summary = `${counted(tolerances.length, "tolerance")} of the device's own`;
  return foldedTable("tolerances", summary, ["", "reason", "operator", "types", "allows"], rows);
}

// Long texts are folded on the screen, and come last on paper.
function attach(id, title, content) {
  fill("record", element("details", { id, className: "on-screen" },
    element("summary", {}, title), content));
  fill("appendix", element("h2", {}, title), content.cloneNode(true));
}

function showRecord() {
  const { facts, selection, digest, operator_digests, waivers, tolerances } = report.record;
  const file = report.record.device_file;
  const absent = [
    !file && ["Device file", "none"],
    !waivers.length && ["Waivers", "none"],
    !tolerances.length && ["Own tolerances", "none"],
  ];
  byId("caveats").append(...report.caveats.map((line) => element("p", {}, line)));
  fill("record",
    Object.assign(terms([...facts, ...absent]), { id: "facts" }),
    terms([
      ["Selection", selection ? code(selection) : "every case"],
      ["Suite digest", code(digest)],
      file && ["Device file", `${file.name}, SHA-256 `, code(file.sha256)],
    ]),
    waivers.length > 0 && waiverTable(waivers),
    tolerances.length > 0 && toleranceTable(tolerances),
    element("p", { id: "signature", className: "on-paper" },
      ...["Name", "Date", "Signature"].map((label) => span("note", label))));
  if (file) attach("device-file", `Text of ${file.name}`, printout([file.text]));
  const lines = Object.keys(operator_digests).sort().map((op) => `${operator_digests[op]}  ${op}`);
  attach("digests", "Digest of each operator", printout(lines));
}
