"""The `c` layout, compiled, against the Python checker."""

import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests.export import awkward
from tests.support import system_tool
from verif.check.compare import outside
from verif.check.judge import Status, judge
from verif.core.dtypes import DType
from verif.core.errors import Refusal
from verif.export import layout_named

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
STATUSES = [Status.FAIL, Status.PASS, Status.ADVISORY]
MIXED, REFUSAL, ADVISORY = 0, 2, 3


class Driver:
    def __init__(self, folder):
        suite, layout = folder / "suite", layout_named("c")
        self.folder = folder
        self.cases = [
            awkward.mixed(suite),
            awkward.mixed(suite, "mixed_2_qi8_a-b.c"),  # The same, but for what C cannot spell.
            *(awkward.refusal(suite, advisory) for advisory in (False, True)),
            *(awkward.bounded(suite, dtype) for dtype in DType),
        ]
        for stored in self.cases:
            awkward.write(folder, layout.export_case(stored, ("onnx",)).files)
        awkward.write(folder, layout.shared_files(self.cases))
        sources = [Path(__file__).with_name("c_driver.c"), "opverif.c"]
        traps = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
        self.call(system_tool("gcc"), *STRICT, *traps, "-I.", "-o", "driver", *sources)

    def call(self, *words, text=""):
        done = subprocess.run(words, cwd=self.folder, input=text, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    def agreed(self, index, outcomes):
        """The statuses, once C and Python are seen to say the same of every outcome."""
        requests = [
            f"refuse {index}"
            if isinstance(outcome, Refusal)
            else f"check {index} " + " ".join(f"{a.size} {a.tobytes().hex()}" for a in outcome)
            for outcome in outcomes
        ]
        case, answers = self.cases[index].case, self.cases[index].answers("onnx")
        verdicts = [judge(case, outcome, answers) for outcome in outcomes]
        expected = []
        for outcome, verdict in zip(outcomes, verdicts, strict=True):
            output = element = 0
            if verdict.mismatches:
                output = verdict.mismatches[0].output
                nearest = next(each for each in answers if each.name == verdict.answer)
                dtype = case.outputs[output].dtype
                element = outside(outcome[output], nearest.outputs[output], dtype).argmax()
            wrong = sum(mismatch.count for mismatch in verdict.mismatches)
            status = STATUSES.index(verdict.status)
            expected.append(f"{status} {verdict.answer} {wrong} {output} {element}")
        assert self.call("./driver", text="\n".join(requests)) == expected
        return [verdict.status for verdict in verdicts]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return Driver(tmp_path_factory.mktemp("c"))


def probes(dtype):
    """Each landmark and its two neighbours, with both signs for floats: so NaN of every kind."""
    marks = awkward.landmarks(dtype)
    if dtype is DType.BOOL:
        return marks
    bits = marks.view(f"u{marks.itemsize}")
    sign = bits.dtype.type(dtype.is_float << 8 * marks.itemsize - 1)
    return np.unique([bits - 1, bits, bits + 1, bits ^ sign]).view(marks.dtype)


@pytest.mark.parametrize("dtype", DType)
def test_values_at_and_just_past_every_kind_of_bound(driver, dtype):
    index = [stored.id for stored in driver.cases].index(f"bounded_1_{dtype}")
    exact, other = (each.outputs[0] for each in driver.cases[index].answers("onnx"))
    outcomes = [[exact.accepted[0].upper], [exact.accepted[1].lower], [other.values]]
    for value in probes(dtype):
        outcomes.append([np.full_like(exact.values, value)])
        # Once in every element that accepts it, and then in just one that does not.
        wrong = outside(outcomes[-1][0], exact, dtype)
        outcomes.append([np.where(wrong, exact.values, value)])
        for place in np.flatnonzero(wrong)[[0, -1]] if wrong.any() else ():
            outcomes.append([np.where(np.arange(wrong.size) == place, value, exact.values)])
    counts = Counter(driver.agreed(index, outcomes))
    assert counts[Status.PASS] >= 5 and counts[Status.FAIL] >= 2


def test_all_outputs_must_fit_one_answer(driver):
    flags, empty = np.array([True, False]), np.zeros(0, "f2")
    pairs = [(-3, flags), (7, ~flags), (-4, flags), (7, flags), (-2, ~flags), (-2, flags[:1])]
    outcomes = [[np.array(number), marks, empty] for number, marks in pairs]
    assert driver.agreed(MIXED, outcomes) == ["pass"] * 2 + ["fail"] * 4


def test_refusals(driver):
    outcomes = [Refusal(), [np.int8([0])]]
    assert driver.agreed(MIXED, [Refusal()]) == ["fail"]
    assert driver.agreed(REFUSAL, outcomes) == ["pass", "fail"]
    assert driver.agreed(ADVISORY, outcomes) == ["advisory", "advisory"]


def test_operands_parameters_and_foreign_text_arrive_unchanged(driver):
    lines = driver.call("./driver", text=f"print {MIXED}")
    assert {
        "operand_0 2 807f.",
        "operand_1 2 1 01fe.",
        "operand_2 0 3 .",
        "operand_3 003e.",
        "constant_0.zero_point -1 3",
        "constant_0.scale 0.5 0.25",
        "flag 1",
        "none",
        f"ends {-(2**63)} {2**63 - 1}",
        "factors 1 0.10000000000000001 4.9406564584124654e-324",
        " ".join(["words", *(f"{text}\0".encode().hex() for text in awkward.TEXTS)]),
        "prefix 0",
    } <= set(lines)


def test_the_routine_needs_no_library(driver):
    bare = ["-ffreestanding", "-Os", "-fno-stack-protector"]
    driver.call(system_tool("gcc"), *STRICT, *bare, "-c", "opverif.c")
    assert driver.call(system_tool("nm"), "--undefined-only", "opverif.o") == []
