"""The graph that an entry states, read node by node."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import GRAPH, CallNode, Dag, Range
from verif.core.dtypes import Array, DType
from verif.core.errors import InputError, one_line, require_known
from verif.core.rule import IllegalCall, require
from verif.core.tensor import TensorSpec
from verif.generate.custom import calls, tensors
from verif.generate.custom.attributes import parse_attributes
from verif.generate.custom.graph_values import results_of, taking
from verif.generate.custom.validation import blaming
from verif.ops.graphs.calibration import fitted
from verif.ops.graphs.data import SAMPLE_SEED, drawn_operand
from verif.ops.graphs.evaluation import rounds
from verif.ops.kit.arithmetic.quantization import spanning
from verif.ops.kit.operands import require_within_limits
from verif.ops.kit.operator import Operator
from verif.suite.schema import Document

_LEAST_REACH = 1e-30
"""No normal float32 scale spans a range that is nearer to zero."""


def graph_call(entry: Document, folder: Path) -> Call:
    graph = _Graph(entry, folder)
    for place, stated in enumerate(entry["nodes"]):
        with blaming(f"nodes[{place}] ({one_line(stated['op'], 60)})"):
            graph.add(stated)
    return graph.call()


class _Input:
    """As it is stated. The first node that reads it settles its type and quantization."""

    def __init__(self, position: int, stated: Document, folder: Path, invocations: int) -> None:
        self.stated, self._place = stated, f"inputs[{position}] ({one_line(stated['name'])})"
        with self.blamed():
            self._given = tensors.values_by_invocation(stated, folder, invocations)
            self.shape = tensors.shape_of(stated, self._given[0])
            self.later_shapes = tensors.later_shapes(stated, self.shape, invocations)

    def blamed(self) -> AbstractContextManager[None]:
        return blaming(self._place)

    def spec(self, usual: DType) -> TensorSpec:
        with self.blamed():
            spec = tensors.spec_of(self.stated, usual, self.shape)
            ends = self.ends(spec)
        is_open = spec.dtype.is_quantized and not spec.quantization
        if ends and is_open and max(map(abs, ends)) > _LEAST_REACH:
            return replace(spec, quantization=spanning(spec.dtype, spec.shape, *ends).quantization)
        return spec

    def ends(self, spec: TensorSpec) -> Range | None:
        return tensors.range_of(self.stated, spec.dtype)

    def values(self, spec: TensorSpec, turn: int = 0) -> Array | None:
        with self.blamed():
            given = self._given[turn]
            return None if given is None else tensors.stored(given, spec.dtype)


class _Graph:
    def __init__(self, entry: Document, folder: Path) -> None:
        self._entry, self._dtype = entry, DType(entry["dtype"])
        self._invocations = int(entry.get("invocations", 1))
        self._inputs = [
            _Input(*each, folder, self._invocations) for each in enumerate(entry["inputs"])
        ]
        self._numbers: dict[str, int] = {}
        for number, each in enumerate(self._inputs):
            with each.blamed():
                self._name(each.stated, number)
        self._count = len(self._inputs)
        self._specs: dict[int, TensorSpec] = {}
        """Of the results so far, and of the inputs that a node has read."""
        self._nodes: list[CallNode] = []
        self._samples: dict[int, Array] = {}

    def add(self, stated: Document) -> None:
        inputs = tuple(map(self._number_of, stated["inputs"]))
        case = calls.by_operator(stated["op"], lambda each: self._case(each, stated, inputs))
        self._specs |= zip(inputs, case.operands, strict=True)
        self._nodes.append(CallNode(case, inputs))
        outputs = _outputs_of(stated)
        is_open = not any("quantization" in each for each in outputs)
        with suppress(IllegalCall):  # The data are checked once the graph is whole.
            if is_open and rounds(case) and any(spec.dtype.is_quantized for spec in case.outputs):
                case = fitted(case, self._sample(inputs))
            case = taking(case, self._sample(inputs))
        self._nodes[-1] = CallNode(case, inputs)
        for index, spec in enumerate(case.outputs):
            self._name(outputs[index] if outputs else {}, self._count)
            self._specs[self._count] = replace(spec, constant=False)
            self._count += 1
        with calls.naming_the_rule():
            varying = [spec for spec in self._specs.values() if not spec.constant]
            require_within_limits([*self._specs.values(), *varying * (self._invocations - 1)])

    def call(self) -> Call:
        for tensor, each in enumerate(self._inputs):
            if tensor not in self._specs:
                with each.blamed():
                    raise InputError("no node reads it")
        pairs = [(each, self._specs[tensor]) for tensor, each in enumerate(self._inputs)]
        operands, values = [spec for _, spec in pairs], []
        for turn in range(self._invocations):
            given = (each.values(spec, turn) for each, spec in pairs)
            values.append({at: each for at, each in enumerate(given) if each is not None})
        for turn in range(self._invocations - 1):
            operands += (s.reshaped(each.later_shapes[turn]) for each, s in pairs if not s.constant)
        dag = replace(self._dag(), outputs=self._outputs())
        call = Call(self._dtype, tuple(operands), invocations=self._invocations, dag=dag)
        return calls.with_values(call, values)

    def _outputs(self) -> tuple[int, ...]:
        if "outputs" not in self._entry:
            read = {tensor for node in self._nodes for tensor in node.inputs}
            return tuple(tensor for tensor in range(self._count) if tensor not in read)
        names = self._entry["outputs"]
        with blaming("outputs"):
            for name in names:
                if self._number_of(name) < len(self._inputs):
                    raise InputError(f"{name!r} is an input, and an output must be a node's")
                if names.count(name) > 1:
                    raise InputError(f"{name!r} is listed twice")
        return tuple(map(self._number_of, names))

    def _name(self, stated: Document, number: int) -> None:
        if "name" in stated and self._numbers.setdefault(stated["name"], number) != number:
            raise InputError(f"an earlier tensor has the name {stated['name']!r} too")

    def _number_of(self, name: str) -> int:
        if name not in self._numbers:
            for place, node in enumerate(self._entry["nodes"]):
                if any(each.get("name") == name for each in _outputs_of(node)):
                    raise InputError(f"{name!r} is used before nodes[{place}] makes it")
            require_known("tensor", name, self._numbers)
        return self._numbers[name]

    def _case(self, operator: Operator, stated: Document, inputs: Sequence[int]) -> Case:
        require(operator.name != GRAPH, "a node must not be a graph")
        attributes = parse_attributes(operator.attribute_classes, stated.get("attributes", {}))
        parameters = list(calls.carried_by(operator, attributes))
        dtype = self._type_of(operator, stated, inputs, parameters)
        allowed = _allowed_types(operator, dtype, len(inputs), parameters)
        specs: dict[int, TensorSpec] = {}
        for tensor, types in zip(inputs, allowed, strict=True):
            specs.setdefault(tensor, self._specs.get(tensor) or self._inputs[tensor].spec(types[0]))
        values = {
            position: given
            for position, tensor in enumerate(inputs[: len(inputs) - len(parameters)])
            if self._invocations == 1 or specs[tensor].constant
            if (given := self._given(tensor, specs[tensor])) is not None
        }
        call = Call(dtype, tuple(specs[tensor] for tensor in inputs), attributes, values=values)
        call = call.but(data=calls.stated_data(operator, dtype, stated))
        call = calls.with_outputs(operator, call, _outputs_of(stated))
        case = operator.case_of(call)
        # A tensor that is given twice has one quantization, whatever each place would choose.
        settled = tuple(case.operands[inputs.index(tensor)] for tensor in inputs)
        if settled != case.operands:
            case = operator.case_of(call.but(operands=settled))
        for tensor, spec in zip(inputs, case.operands, strict=True):
            require(self._specs.get(tensor, spec) == spec, "an input must keep its quantization")
        return case

    def _type_of(
        self, operator: Operator, stated: Document, inputs: Sequence[int], parameters: Sequence[str]
    ) -> DType:
        """By default the graph's, or else the first of its inputs' that suits them all."""
        known = {at: dtype for at, tensor in enumerate(inputs) if (dtype := self._type(tensor))}
        wanted = [DType(stated["dtype"])] if "dtype" in stated else [self._dtype, *known.values()]
        possible = [dtype for dtype in wanted if dtype in operator.types]
        require(possible, f"the type must be one of {', '.join(operator.types)}")
        for dtype in possible:
            allowed = _allowed_types(operator, dtype, len(inputs), parameters)
            if all(own in allowed[position] for position, own in known.items()):
                return dtype
        return possible[0]

    def _type(self, tensor: int) -> DType | None:
        if tensor in self._specs:
            return self._specs[tensor].dtype
        stated = self._inputs[tensor].stated
        return DType(stated["dtype"]) if "dtype" in stated else None

    def _given(self, tensor: int, spec: TensorSpec) -> Array | None:
        return self._inputs[tensor].values(spec) if tensor < len(self._inputs) else None

    def _dag(self) -> Dag:
        specs, inputs = self._specs, enumerate(self._inputs)
        ranges = (each.ends(specs[at]) if at in specs else None for at, each in inputs)
        return Dag(tuple(self._nodes), (), tuple(ranges))

    def _sample(self, wanted: Sequence[int]) -> list[Array]:
        """The values to which open quantization is fitted."""
        dag = self._dag()
        for tensor in (each for each in wanted if each not in self._samples):
            if tensor >= dag.operand_count:
                node, results = next(each for each in dag.with_results() if tensor in each[1])
                made = results_of(node.case, self._sample(node.inputs))
                self._samples |= zip(results, made, strict=True)
            elif (given := self._given(tensor, self._specs[tensor])) is not None:
                self._samples[tensor] = given
            else:
                self._samples[tensor] = drawn_operand(dag, tensor, self._specs[tensor], SAMPLE_SEED)
        return [self._samples[tensor] for tensor in wanted]


def _allowed_types(
    operator: Operator, dtype: DType, count: int, parameters: Sequence[str]
) -> list[Sequence[DType]]:
    least = sum(operand.count != "optional" for operand in operator.operands)
    if parameters and count < least + len(parameters):
        raise InputError(f"its last inputs must be those for {', '.join(parameters)}")
    return calls.allowed_types(operator, dtype, count - len(parameters), parameters)


def _outputs_of(node: Document) -> list[Document]:
    return [{"name": each} if isinstance(each, str) else each for each in node.get("outputs", ())]
