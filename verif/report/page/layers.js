// A model's layers in its own order, so that the first wrong one stands out.

function layerRow(layer) {
  const { position, op, name, status, wrong, first, id, worst, unit, exact, message } = layer;
  const kind = wrong ? "fail" : caseById.get(id)?.kind ?? "missing";
  const outcome = span(`status ${kind}`, first ? `${status}, the first` : status.replace("_", " "));
  return [
    String(position), op, span("layer-name", name),
    id ? viewLink({ op: caseById.get(id).op, case: id }, outcome) : outcome,
    unit ? `${numberText(worst, 3)} ${unit}` : span("layer-name note", message), exact ?? "",
  ];
}

function showLayers() {
  if (!report.layers.length) return;
  const grid = table(["node", "operator", "name", "status", "worst error", "exact"],
    report.layers.map(layerRow));
  report.layers.forEach(({ first }, row) =>
    grid.tBodies[0].rows[row].classList.toggle("first-wrong", Boolean(first)));
  fill("layers",
    note("Each layer ran on its own, so no error comes from the layers before it.",
      span("on-screen", " A status leads to its case.")),
    linkGrid(grid));
}
