// Unpacks what page_data.py wrote.

const report = JSON.parse(byId("data").textContent);
const groups = new Map(report.groups.map((group, position) => [group.key, { ...group, position }]));

// How a case is counted and coloured, gravest first. A missing result is not a failure.
const KINDS = {
  fail: { sign: "\u2715", word: "failed" },
  missing: { sign: "?", word: "missing" },
  tolerated: { sign: "\u2248", word: "tolerated" },
  waived: { sign: "w", word: "waived" },
  pass: { sign: "\u2713", word: "passed" },
  other: { sign: "\u25cb", word: "unproven, advisory or unsupported" },
};

function unpackOutcome({
  reasons = [], printed = [], nodes = [], findings = [], error = [], ...outcome
}) {
  const group = groups.get(outcome.group);
  const found = findings.map((position) => report.findings[position]);
  const faults = [...new Set([...found.map(({ fault }) => fault), ...group?.faults ?? []])];
  const [distance, relative, share] = error.map(Number);
  const kind = outcome.failed ? "fail" : outcome.status in KINDS ? outcome.status : "other";
  const words = [
    ...reasons, ...printed, ...nodes, ...faults, group?.title ?? "",
    ...found.flatMap(({ claim, twins }) => [claim, ...Object.keys(twins)]),
  ];
  return {
    ...outcome, reasons, printed, nodes, faults, distance, relative, share, kind,
    findings: found,
    rank: Object.keys(KINDS).indexOf(kind),
    groupPosition: group?.position ?? groups.size,
    searched: words.join("\n").toLowerCase(),
  };
}

// Map.groupBy is too new for the browsers of long-lived Linux releases.
function groupBy(items, keyOf) {
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!lists.has(key)) lists.set(key, []);
    lists.get(key).push(item);
  }
  return lists;
}

const outcomes = report.outcomes.map(unpackOutcome);
const cases = report.cases.map(([id, position]) => ({ id, ...outcomes[position] }));
const caseById = new Map(cases.map((entry) => [entry.id, entry]));
const distinct = (key) => [...new Set(present(outcomes.flatMap((outcome) => outcome[key])))].sort();
const usedTypes = ((used) => report.dtypes.filter((type) => used.includes(type)))(distinct("dtype"));
