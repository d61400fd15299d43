"""attention: for each query, the values weighted by the softmax of its products with the keys."""

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.rule import require
from verif.ops.attention.attention import accuracy, calls
from verif.ops.attention.attention.attributes import (
    RULES,
    Attention,
    has_present,
    infer,
    inputs_of,
    lengths_of,
)
from verif.ops.attention.attention.faults import FAULTS
from verif.ops.attention.attention.reference import Steps
from verif.ops.attention.attention.response import RESPONSE
from verif.ops.kit import faults as common
from verif.ops.kit.defects import made_finite
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, BOOL, F16, F32, I64


def _onnx(write: Writer[Attention], *tensors: Value) -> list[Value]:
    case, stated = write.case, write.attributes
    write.require_opset(stated.opset)
    given = inputs_of(case, tensors)
    inputs = [given.query, given.key, given.value, given.mask, given.past_key, given.past_value]
    inputs.append(write.run_time.get("nonpad_kv_seqlen"))
    while inputs[-1] is None:
        inputs.pop()
    results = list(case.outputs)
    skips_present = stated.qk_matmul_output_mode is not None and not has_present(case)
    if skips_present:
        results[1:1] = [given.key.spec, given.value.spec]
    outputs = write.several(
        "Attention",
        *inputs,
        results=results,
        is_causal=int(stated.is_causal) if "is_causal" in stated.stated else None,
        scale=stated.scale,
        softcap=stated.stated.get("softcap"),
        q_num_heads=stated.q_num_heads,
        kv_num_heads=stated.kv_num_heads,
        qk_matmul_output_mode=stated.qk_matmul_output_mode,
        softmax_precision=stated.softmax_precision and DType(stated.softmax_precision),
    )
    if skips_present:  # ONNX leaves out an output by giving it no name.
        for omitted in outputs[1:3]:
            omitted.name = ""
    return [value for value in outputs if value.name]


def _read_onnx(node: Reading) -> Call:
    require(not node.has(6), "opverif cannot read its nonpad_kv_seqlen from a model")
    require(node.has(4) == node.has(5), "it must have past keys and values, or neither")
    present = node.has_output(1)
    require(present == node.has_output(2), "it must give present keys and values, or neither")
    mask = ("boolean" if node.spec(3).dtype is BOOL else "additive") if node.has(3) else None
    mode = node.attribute("qk_matmul_output_mode", 0)
    precision = node.type_attribute("softmax_precision")
    return node.call(
        Attention,
        *node.take_all(),
        mask=mask,
        is_causal=node.flag("is_causal"),
        scale=node.attribute("scale"),
        softcap=node.attribute("softcap"),
        q_num_heads=node.attribute("q_num_heads"),
        kv_num_heads=node.attribute("kv_num_heads"),
        qk_matmul_output_mode=mode if node.has_output(3) else None,
        present=None if present == node.has(4) else present,
        softmax_precision=None if precision in (None, node.spec(0).dtype) else str(precision),
        opset=24 if node.opset >= 24 else None,
    )


def _has_partial_mask(case: Case[Attention]) -> bool:
    mask = None if case.expects_refusal else inputs_of(case, case.operands).mask
    return mask is not None and mask.shape[-2:] != lengths_of(case).scores[-2:]


def _outputs_masked_scores(case: Case[Attention]) -> bool:
    stated = case.attributes
    masks = stated.mask == "boolean" or stated.is_causal or stated.nonpad_kv_seqlen is not None
    return masks and stated.qk_matmul_output_mode == 2


_DEFECTS = (
    Defect(
        "mask_must_be_whole",
        "onnxruntime-unoptimized",
        "1.32",
        "a mask is refused unless it has a row for each query and a column for each key",
        _has_partial_mask,
        "gap",
    ),
    Defect(
        "zero_scale_refused",
        "onnxruntime-unoptimized",
        "1.32",
        "a scale of 0 is refused",
        lambda case: case.attributes.scale == 0,
        "gap",
    ),
    Defect(
        "masked_scores_finite",
        "onnxruntime-unoptimized",
        "1.32",
        "in the output of mode 2, a masked score is the lowest finite value, not minus infinity",
        _outputs_masked_scores,
        elements=made_finite,
    ),
)
_ATTENTION = Operator(
    name="attention",
    operands=[
        Operand("query"),
        Operand("key"),
        Operand("value"),
        Operand("mask_or_past_key", lambda dtype: (dtype, BOOL), "optional"),
        Operand("past_key_or_past_value", count="optional"),
        Operand("past_value", count="optional"),
    ],
    attributes=Attention,
    parameters={"nonpad_kv_seqlen": (I64,)},
    infer=infer,
    check_values=accuracy.check_values,
    reference=accuracy.Bound(Steps()).accepted,
    response=RESPONSE,
    computation=Computation.APPROXIMATED,
    tolerated_answers=accuracy.TOLERATED_ANSWERS,
    forms=[onnx(_onnx, (F32, F16, BF16), opset=23).named("Attention")],
    readers=[Reader("onnx", "Attention", _read_onnx)],
    calls=calls.calls,
    random_calls=calls.random_calls,
    fill=calls.fill,
    words=calls.words,
    tags=form_tags,
    rules=RULES,
    faults=FAULTS,
    defects=_DEFECTS,
)
_GENERIC = common.named(generic_faults(_ATTENTION), "is_causal_ignored softcap_ignored")
ATTENTION = _ATTENTION.extended(
    faults=[
        *_GENERIC,
        common.tail_dropped(Steps().run, 16),
        common.first_batch_repeated(Steps().run),
        common.row_counter_of_8_bits(Steps().run),
    ]
)
