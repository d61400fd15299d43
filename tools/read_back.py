"""Reads the tables' own models as `--from-model` reads a user's, which tests the readers.

Each model is walked with its case's inputs. The layers' results must fit the case's answers, and
each layer's excerpt must agree with its witness.
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from verif.check.judge import fits
from verif.core.case import Case, by_input_name
from verif.core.errors import InputError
from verif.core.formats import MODEL_FILES
from verif.generate.build import BuiltCase, build_case
from verif.generate.model.model_cases import ModelRequest, cases_of, walked
from verif.generate.witness import witness
from verif.ops import operator_named, operator_names, table_cases
from verif.suite.manifest import DEFAULT_SEED

FORMATS = ("tflite", "onnx")
READ, COMPOSED = "read", "read as several layers, whose roundings add up"


def is_readable_in_principle(case: Case) -> bool:
    return not (case.expects_refusal or case.parameters or "large" in case.tags)


def outcome_of(built: BuiltCase, format_name: str) -> str:
    """`READ`, `COMPOSED`, or else what went wrong, in capitals if a result is wrong."""
    case = built.case
    with TemporaryDirectory() as folder:
        path, sample = Path(folder, MODEL_FILES[format_name]), Path(folder, "sample.npz")
        path.write_bytes(built.models[format_name])
        np.savez(sample, **by_input_name(case.in_turns(case.feeds(built.operands))[0]))
        request = ModelRequest(path, DEFAULT_SEED, sample=sample)
        try:
            model, walk, layers = walked(request)
        except InputError as error:
            return f"refused: {str(error).removeprefix(str(path))}"
    cases, source = cases_of(request, model, walk, layers)
    if source.left_out:
        origin, reason = source.left_out[0]
        return f"left out: {origin.op}: {reason}"
    for each in cases:
        testimony = witness(build_case(each, DEFAULT_SEED, [format_name]), format_name)
        if testimony.status == "disagrees":
            return f"THE WITNESS CONTRADICTS {each.op}"
    results = [
        walk.sample[x] if x in walk.sample else walk.values.get(x, x).data for x in model.outputs
    ]
    answers = [answer for answer in built.answers if format_name in answer.formats]
    later = answers[0].values[len(results) :]  # Only the first invocation is read.
    if fits(case, [*map(np.asarray, results), *later], answers):
        return READ
    return COMPOSED if len(layers) + len(walk.folded) > 1 else "WRONG RESULT"


def outcomes(cases: Sequence[Case]) -> Iterator[tuple[str, str, Case]]:
    for case in filter(is_readable_in_principle, cases):
        if formats := operator_named(case.op).formats_of(case, FORMATS):
            built = build_case(case, DEFAULT_SEED, formats)
            yield from ((name, outcome_of(built, name), case) for name in formats)


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--op", default="all", help="names, with commas between")
    parser.add_argument("--most", type=int, default=10**6, help="cases of each operator")
    arguments = parser.parse_args()
    is_wrong = False
    for op in operator_names() if arguments.op == "all" else arguments.op.split(","):
        cases = list(filter(is_readable_in_principle, table_cases(op)))
        counts, examples = Counter[tuple[str, str]](), dict[tuple[str, str], str]()
        for name, outcome, case in outcomes(cases[:: 1 + len(cases) // arguments.most]):
            counts[name, outcome] += 1
            examples.setdefault((name, outcome), case.id)
        for (name, outcome), count in sorted(counts.items()):
            example = "" if outcome == READ else f" ({examples[name, outcome]})"
            print(f"{op} {name}: {count} {outcome}{example}", flush=True)
            is_wrong |= outcome[0].isupper()
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
