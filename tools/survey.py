"""While writing an operator: every disagreement of a runtime, and every surviving fault.

Unlike generation, this goes on after a disagreement, and writes nothing.
"""

import re
import sys
from collections import Counter, defaultdict
from functools import partial

from verif.check.judge import judge
from verif.cli.options import Parser, add_selection, selection_from
from verif.core.case import FORMATS, Case
from verif.core.errors import Refusal
from verif.devices import RUNTIMES
from verif.diagnose.coverage import measure
from verif.diagnose.subject import Planned
from verif.generate.build import BuiltCase, build_case
from verif.generate.plan import Request, plan
from verif.generate.witness import explaining, witness
from verif.ops import operator_named
from verif.report.fault_matrix import survivor_lines
from verif.suite.case_file import case_files
from verif.suite.manifest import CONFIRMING
from verif.workers import LocalExecutor, Lost, available_cores

XNNPACK = RUNTIMES["litert-xnnpack"]


def examine(seed: int, formats: tuple[str, ...], case: Case) -> tuple[int, dict[str, str]]:
    """The case's size in bytes, and each runtime's status or, after `!`, its disagreement."""
    built = build_case(case, seed, formats)
    said = {}
    for name in built.models:
        testimony = witness(built, name)
        said[name] = f"!{testimony.detail}" if testimony.status == "disagrees" else testimony.status
    if said.get("tflite", "no_kernel") != "no_kernel" and (problem := xnnpack_problem(built)):
        said[XNNPACK.name] = f"!{problem}"
    files = case_files(case, built.operands, built.answers, built.models, built.no_model)
    return sum(map(len, files.values())), said


def xnnpack_problem(built: BuiltCase) -> str | None:
    case = built.case
    listed = operator_named(case.op).defects
    defects = [d for d in listed if d.device == XNNPACK.name and d.applies(case)]
    if any(defect.elements is None for defect in defects):
        return None
    try:
        outcome = XNNPACK.run(built.models["tflite"], case, case.feeds(built.operands))
    except Refusal as refusal:
        outcome = refusal
    answers = built.answers_for("tflite")
    verdict = judge(case, outcome, answers)
    is_unexplained = verdict.is_failure and not explaining(defects, built, outcome, answers)
    return verdict.message if is_unexplained else None


def main() -> int:
    parser = Parser(description=__doc__)
    add_selection(parser, op_required=True)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--random-shapes", type=int, default=0, metavar="N")
    parser.add_argument("--skip", choices=("runtimes", "faults"))
    arguments = parser.parse_args()
    selection = selection_from(arguments)
    formats = selection.formats or FORMATS
    cases = plan(Request(selection, arguments.seed, arguments.random_shapes))

    problems = defaultdict(list)
    totals = defaultdict(Counter)
    task = partial(examine, arguments.seed, formats)
    examined = () if arguments.skip == "runtimes" else cases
    for case, result in LocalExecutor(available_cores()).map(task, examined, 120):
        size, said = (0, {"": f"!{result.reason}"}) if isinstance(result, Lost) else result
        totals[case.op].update(cases=1, kB=size // 1000)
        if not case.expects_refusal and not set(said.values()) & set(CONFIRMING):
            totals[case.op]["unwitnessed"] += 1
        for runtime, status in said.items():
            if status.startswith("!"):
                kind = re.sub(r"[\[\]\d.,e+-]+|nan|inf| ", "", status)[:40]
                problems[case.op, runtime, case.dtype, kind].append((case, status[1:]))
            elif status not in CONFIRMING:
                totals[case.op][f"{runtime} {status} {case.dtype}"] += 1
    for (_, runtime, *_), found in sorted(problems.items()):
        case, message = min(found, key=lambda pair: pair[0].elements)
        print(f"{runtime}, {len(found)} like {case.id}: {message}")
    survivors = []
    for op in dict.fromkeys(case.op for case in cases):
        if examined:
            print(f"{op}: {', '.join(f'{key} {count}' for key, count in totals[op].items())}")
        if arguments.skip != "faults":
            subjects = [Planned(case, arguments.seed, formats) for case in cases if case.op == op]
            survivors += survivor_lines(measure(subjects, selection.views))
    print("\n".join(survivors))
    return 1 if problems or survivors else 0


if __name__ == "__main__":
    sys.exit(main())
