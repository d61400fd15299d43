// The groups of cases that seem to share a cause.

const UNFOLDED_GROUPS = 3;
const NAMED_OPERATORS = 4;
const EXAMPLE_REASONS = 3;
const failsRun = (group) => caseById.get(group.smallest).failed;

function operatorList(operators) {
  const more = operators.length - NAMED_OPERATORS;
  return operators.slice(0, NAMED_OPERATORS).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function factRow(group, [label, text]) {
  const isAddress = group.links.includes(text) && /^https?:\/\//.test(text);
  return [label, isAddress ? element("a", { href: text, rel: "noreferrer" }, text) : text];
}

function groupNode(group, open) {
  const smallest = caseById.get(group.smallest);
  const size = counted(group.size, "case");
  return element("details", { className: "group", open },
    element("summary", {},
      span("number", group.key),
      span(`status ${smallest.kind}`, group.gravity),
      span("title",
        element("strong", {}, operatorList(group.operators)), `: ${group.title}`,
        group.rule && span("rule note", group.rule)),
      span("size note", size)),
    terms([
      group.operators.length > NAMED_OPERATORS && ["operators", group.operators.join(", ")],
      ...group.facts.map((fact) => factRow(group, fact)),
      ["smallest",
        viewLink({ group: group.key, case: smallest.id }, code(smallest.id)),
        ...smallest.reasons.slice(0, EXAMPLE_REASONS).map(
          (line) => element("p", { className: "reasons note" }, line))],
      smallest.nodes.length > 0 && ["nodes", printout(smallest.nodes)],
      group.printed.length > 0 && ["printed", printout(group.printed)],
      ...commandRows(smallest),
    ]),
    element("p", { className: "members on-screen" },
      viewLink({ group: group.key }, `List ${size}`)));
}

function showGroups() {
  const sizeOf = (some) => some.reduce((sum, { size }) => sum + size, 0);
  const failing = report.groups.filter(failsRun);
  if (failing.length) {
    fill("failures",
      note(`${counted(sizeOf(failing), "failure")} in ${counted(failing.length, "group")}, gravest first.`),
      ...failing.map((group, index) => groupNode(group, index < UNFOLDED_GROUPS)));
  }
  const tolerated = report.groups.filter((group) => !failsRun(group));
  if (tolerated.length) {
    const summary = `${counted(sizeOf(tolerated), "case")} in ${counted(tolerated.length, "group")}`;
    fill("tolerated", element("details", { open: !failing.length },
      element("summary", {}, `${summary}, which fail only with --strict`),
      ...tolerated.map((group) => groupNode(group, false))));
  }
}

function showMissing() {
  const missing = cases.filter(({ status }) => status === "missing");
  if (!missing.length) return;
  fill("missing",
    element("p", {},
      "No result for ", viewLink({ status: "missing" }, counted(missing.length, "case")),
      ", which fails the run. They are not counted as failures."),
    note(`In ${operatorList([...new Set(missing.map(({ op }) => op))])}.`));
}
