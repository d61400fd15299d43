"""Failures by cause: their order, their rules, and the devices' own words."""

import numpy as np
import pytest

from tests.devices.support import needs
from tests.diagnose.devices import diagnosis_of, right, smoke_cases
from verif.check.judge import failure
from verif.check.messages import masked, reason_for_death
from verif.core.data import Stream, distinct
from verif.core.errors import Refusal
from verif.devices import RUNTIMES


def is_empty(stored):
    return not stored.case.operands[0].size


def test_groups_span_operators_and_the_gravest_come_first(cases):
    def device(stored):
        (values,) = right(stored)
        if is_empty(stored):
            return Refusal(f"/src/{stored.op}.cc:12: no elements in tensor {len(stored.id)}")
        if (stored.op, stored.dtype) == ("abs", "i16"):
            return failure("crash", f"crash: the worker died: Aborted: index {values.size} is out")
        if (stored.op, stored.dtype) == ("square", "f32") and stored.case.data == "distinct":
            return [values * np.float32(1.001)]
        if (stored.op, stored.dtype) == ("sub", "i32"):
            return [np.zeros_like(values)]
        return [values[None]] if (stored.op, stored.dtype) == ("relu", "qi8") else None

    chosen = [stored for op in ("sub", "relu", "square", "abs") for stored in cases[op]]
    groups = diagnosis_of(chosen, device).groups
    assert [(group.gravity, group.operators[0]) for group in groups[:4]] == [
        ("garbage", "sub"),
        ("wrong_shape", "relu"),
        ("crash", "abs"),
        ("near_miss", "square"),
    ]
    assert (groups[0].title, groups[0].rule) == (
        "the output is all zeros",
        "every model with type = i32",
    )
    assert groups[1].title == "the output's shape differs in axes of length 1"
    assert len(groups) == 5, groups[4:]
    empty = groups[4]
    assert (len(empty.operators), empty.rule) == (4, "every model with an empty tensor")
    assert empty.details[0].startswith("all alike: /src/")


def test_an_operators_failures_are_split_by_size_of_error(cases):
    def device(stored):
        (values,) = right(stored)
        noise = np.random.default_rng(0).uniform(1, 2, values.shape)
        factor = {"f32": 1 + noise / 1e3, "i32": -noise / 4}.get(stored.dtype)
        return None if factor is None else [np.asarray(values * factor, values.dtype)]

    plain = [stored for stored in cases["sub"] if stored.case.data == "distinct"]
    garbage, near = diagnosis_of(plain, device).groups
    assert (garbage.gravity, garbage.rule) == (
        "garbage",
        "every model with type = i32, except for tiny ones",
    )
    assert (near.gravity, near.rule) == (
        "near_miss",
        "every model with type = f32, except for tiny ones",
    )


def test_unlike_bugs_without_a_symptom_are_divided_by_where_nothing_passes(cases):
    def device(stored):
        is_spoilt = stored.dtype == "qi16" or stored.settings.get("activation") == "relu6"
        spec = stored.case.outputs[0]
        return [distinct(spec, Stream(0, stored.id))] if is_spoilt else None

    groups = diagnosis_of(cases["max_pool2d"] + cases["abs"] + cases["relu"], device).groups
    assert [(group.rule.partition(",")[0], len(group.operators)) for group in groups] == [
        ("every model with type = qi16", 3),
        ("every model with activation = relu6", 1),
    ]


def test_a_gap_is_claimed_only_for_the_operators_that_have_it(cases):
    def device(stored):
        return Refusal("no") if (stored.op, stored.dtype) == ("abs", "f32") else None

    (group,) = diagnosis_of(cases["abs"] + cases["relu"], device).groups
    assert group.rule == "every model with type = f32, in these operators"


def test_right_values_that_come_flat_are_not_blamed_on_a_fault(cases):
    found = diagnosis_of(cases["mirrorpad"], lambda s: [right(s)[0].ravel()], catalogue=True)
    assert found.findings == ()
    assert [group.title for group in found.groups] == ["the output is flattened to one axis"]


def test_outputs_in_the_wrong_order_are_one_group(tmp_path):
    found = diagnosis_of(smoke_cases(tmp_path, ("unstack",), "tflite"), lambda s: right(s)[::-1])
    assert found.groups[0].title == "the outputs are right, but in the wrong order"


def test_a_type_that_is_wrong_everywhere_is_one_cause(tmp_path):
    ops = ("abs", "add", "exp", "leaky_relu", "mul", "relu6", "sigmoid", "sub", "tanh")

    def device(stored):
        """It stores its qi16 results as MNN does: in 8 bits, with the top one flipped."""
        if stored.dtype != "qi16":
            return None
        low_byte = right(stored)[0].clip(-128, 127).astype(np.int8)
        return [np.asarray(low_byte ^ np.int8(-128), np.int16)]

    found = diagnosis_of(smoke_cases(tmp_path, ops, "onnx"), device, "onnx", catalogue=True)
    (group,) = found.groups
    assert group.title.startswith("most results in qi16 are wrong") and len(group.operators) == 9
    assert found.findings == ()


def test_a_rule_has_two_terms_where_it_takes_two(cases):
    def device(stored):
        is_lacking = stored.dtype in ("qi8", "qu8") and stored.settings["mode"] == "reflect"
        return Refusal("no") if is_lacking else None

    (group,) = diagnosis_of(cases["mirrorpad"], device).groups
    assert group.rule == "every model with an 8-bit quantized type and mode = reflect"


def test_failures_at_random_get_no_rule(cases):
    valid = [stored.id for stored in cases["max_pool2d"] if not stored.case.expects_refusal]
    for seed in range(5):
        unlucky = np.random.default_rng(seed).choice(valid, 12, replace=False)
        found = diagnosis_of(
            cases["max_pool2d"],
            lambda s, unlucky=unlucky: failure("crash", "crash: x") if s.id in unlucky else None,
        )
        assert [group.rule for group in found.groups] == [None]


def test_refusals_are_split_by_message(cases):
    def device(stored):
        padding = stored.settings["padding"]
        if stored.settings["activation"] == "relu6":
            return Refusal(f"Op#{len(stored.id)} 'pool_{stored.dtype}': no fused clamp")
        return Refusal(f"cannot pad [{stored.case.elements}, 2]") if padding == "same" else None

    groups = diagnosis_of(cases["max_pool2d"], device).groups
    assert [group.title[:12] for group in groups] == ["refused: can", "refused: Op#"]
    assert "padding = same" in groups[0].rule


@pytest.mark.parametrize(
    ("one", "other", "are_alike"),
    [
        ("Type INT16 (7) not supported. Node ADD", "Type UINT8 (3) not supported. Node MUL", True),
        ("/a/b/conv.cc:12 rank 5 > 4", r"C:\x\pool.cc:7 rank 6 > 4", True),
        ("index -5 is outside [[5, 7], [3, -", "index 12 is outside [2]", True),
        ("got 3,5,I8 for 0x7ffe12", "got ,U8 for 0x1000", True),
        ("[npu] watchdog reset", "[npu] descriptor overrun", False),
        ("Compilation failed. No arena left", "Compilation failed. Odd layout", False),
        ("index 3 is out of bounds", "length 3 is not supported", False),
    ],
)
def test_messages_are_compared_without_their_particulars(one, other, are_alike):
    assert (masked(one) == masked(other)) == are_alike


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        ("loading\nthread 'a' panicked at x.rs:1:2:\nno axis\nstack backtrace:\n 0: f", "no axis"),
        ("terminate called after throwing an instance of 'X'\n  what():  full\n", "what(): full"),
        ("dma.c:9: Assertion `n' failed.\ncore dumped", "dma.c:9: Assertion `n' failed."),
        ("Traceback (most recent call last):\n  File 'error.py'\nKeyError: 3\n", "KeyError: 3"),
        ("sim (assertions enabled)\n0 errors\nfatal: no clock\nbye", "fatal: no clock"),
        ("cycle 1\r\ncycle 2\r\n\r\n", "cycle 2"),
        ("", ""),
    ],
)
def test_the_reason_is_found_in_what_was_printed(printed, reason):
    assert reason_for_death(printed) == reason


@pytest.mark.parametrize(
    ("device", "ops", "titles"),
    [
        pytest.param(
            "tflite-micro",
            ("dequantize", "mul", "relu6"),
            {
                "relu6": "the result is stored with the input's scale and zero point",
                "mul": "the output is all zeros",
                "dequantize": "its first channel's scale and zero point used for all",
            },
            marks=needs("tflite-micro"),
        ),
        pytest.param(
            "tract",
            ("reduce_mean", "square"),
            {"square": "the result has only the precision of f32"},
            marks=needs("tract"),
        ),
    ],
)
def test_real_bugs_are_described_and_none_is_misnamed(tmp_path, device, ops, titles):
    runtime = RUNTIMES[device]

    def run(stored):
        case = stored.case
        if is_empty(stored):  # Some of these crash the process.
            return None
        try:
            return runtime.run(stored.model(runtime.format), case, case.feeds(stored.operands()))
        except Refusal as refusal:
            return refusal

    cases = smoke_cases(tmp_path, ops, runtime.format, most_elements=70_000)
    found = diagnosis_of(cases, run, runtime.format, catalogue=True)
    for op, words in titles.items():
        group = next(group for group in found.groups if op in group.operators)
        assert words in " ".join([group.title, *group.details])
    # tract's mean of 65,543 f16 values is 0, as it would be with a 16-bit counter.
    assert "line_counter_of_16_bits" not in {finding.fault for finding in found.findings}
