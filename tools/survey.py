"""While writing an operator: every disagreement of a runtime, surviving fault and false exemption.

Unlike generation, this writes nothing, and runs XNNPACK and the optimizing ONNX Runtime too.
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from verif.cli.options import Parser, add_jobs, add_selection, names_of, selection_from
from verif.core.case import Case
from verif.core.formats import FORMATS
from verif.devices import RUNTIMES, WITNESSES
from verif.diagnose.coverage import false_exemptions, measure
from verif.diagnose.operators import per_operator
from verif.diagnose.subject import Planned
from verif.generate.build import build_case
from verif.generate.plan import Request, plan
from verif.generate.witness import Testimony, testimony_of
from verif.report.fault_matrix import cell_lines
from verif.suite.manifest import CONFIRMING
from verif.workers import LocalExecutor, Lost

DEVICES = [*(runtime.name for runtime in WITNESSES.values()), "litert-xnnpack", "onnxruntime"]


def examine(seed: int, formats: Sequence[str], devices: Sequence[str], case: Case):
    runtimes = [RUNTIMES[name] for name in devices if RUNTIMES[name].format in formats]
    built = build_case(case, seed, list(dict.fromkeys(each.format for each in runtimes)))
    return [testimony_of(runtime, built) for runtime in runtimes if runtime.format in built.models]


def survey_runtimes(task, cases: Sequence[Case], executor: LocalExecutor) -> bool:
    """Prints each operator's counts, and the smallest case of each kind of disagreement."""
    problems, totals = defaultdict(list), defaultdict(Counter)
    for case, said in executor.map(task, cases, 120):
        said = (
            [Testimony("a runtime", "disagrees", said.reason)] if isinstance(said, Lost) else said
        )
        totals[case.op]["cases"] += 1
        if not case.expects_refusal and not any(each.status in CONFIRMING for each in said):
            totals[case.op]["unwitnessed"] += 1
        for each in said:
            if each.status == "disagrees":
                kind = re.sub(r"[\[\]\d.,e+-]+|nan|inf| ", "", each.detail)[:40]
                problems[case.op, each.device, case.dtype, kind].append((case, each.detail))
            elif each.status not in CONFIRMING:
                totals[case.op][f"{each.device} {each.status} {case.dtype}"] += 1
    for (_, device, *_), found in sorted(problems.items()):
        case, message = min(found, key=lambda pair: pair[0].elements)
        print(f"{device}, {len(found)} like {case.id}: {message}")
    for op, counts in sorted(totals.items()):
        print(f"{op}: {', '.join(f'{key} {count}' for key, count in counts.items())}")
    return not problems


def fault_problems(subjects: Sequence[Planned], views, checks) -> list[str]:
    def lines() -> Iterator[str]:
        if "faults" in checks:
            yield from cell_lines("SURVIVES", measure(subjects, views).survivors)
        if "exemptions" in checks:
            shown = false_exemptions(subjects, views)
            for case_id in sorted(set(shown.values())):
                cells = [cell for cell in shown if shown[cell] == case_id]
                yield from (f"{line}: {case_id}" for line in cell_lines("FALSE EXEMPTION", cells))

    return list(lines())


def main() -> int:
    parts = ("runtimes", "faults", "exemptions")
    parser = Parser(description=__doc__)
    add_selection(parser, op_required=True)
    add_jobs(parser)
    add = parser.add_argument
    add("--seed", type=int, default=42)
    add("--random-shapes", type=int, default=0, metavar="N")
    add("--random-graphs", type=int, default=0, metavar="N")
    add("--device", type=names_of("device", RUNTIMES), default=DEVICES, metavar="LIST")
    add("--skip", type=names_of("part", parts), default=[], help=f"of {', '.join(parts)}")
    arguments = parser.parse_args()
    selection, executor = selection_from(arguments), LocalExecutor(arguments.jobs)
    formats, checks = selection.formats or FORMATS, set(parts) - set(arguments.skip)
    shapes, graphs = arguments.random_shapes, arguments.random_graphs
    cases = plan(Request(selection, arguments.seed, shapes, graph_count=graphs), executor)

    task = partial(examine, arguments.seed, formats, arguments.device)
    all_agree = "runtimes" not in checks or survey_runtimes(task, cases, executor)
    subjects = [Planned(case, arguments.seed, formats) for case in cases]
    replay = partial(fault_problems, views=selection.views, checks=checks)
    problems = [
        line for found in per_operator(replay, subjects, executor).values() for line in found
    ]
    for line in problems:
        print(line)
    return 0 if all_agree and not problems else 1


if __name__ == "__main__":
    sys.exit(main())
