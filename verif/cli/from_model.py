"""The options and the summary of `opverif --from-model`."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Collection, Iterator
from pathlib import Path

from verif.cli.declared import open_device_file
from verif.cli.options import Parser
from verif.core.case import Case
from verif.core.errors import InputError, one_line
from verif.core.tensor import Shape
from verif.suite.manifest import MANIFEST_FILE, read_manifest
from verif.suite.read import listed_cases
from verif.suite.source_model import SourceModel

_OWN_OPTIONS = ("shape", "inputs", "synthetic_weights", "device_file")
_FOREIGN_OPTIONS = ("cases", "random_shapes", "random_graphs", "describe", "shard")
_LISTED = 40


def add_model_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--from-model", type=Path, metavar="FILE", help="the layers of a .tflite or .onnx model")
    add(
        "--shape",
        type=named_shape,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=1x3x48x192",
        help="the lengths of a model's input",
    )
    add("--inputs", type=Path, metavar="FILE", help="a .npz sample to carry through the model")
    add("--synthetic-weights", action="store_true", help="keep no weights or names of the model")
    add("--device-file", type=Path, metavar="FILE", help="list the layers that a device lacks")


def require_fitting_options(arguments: Namespace) -> None:
    for name in _FOREIGN_OPTIONS if arguments.from_model else _OWN_OPTIONS:
        if getattr(arguments, name):
            relation = "cannot go" if arguments.from_model else "goes"
            raise InputError(f"--{name.replace('_', '-')} {relation} with --from-model")


def read_model(arguments: Namespace) -> tuple[list[Case], SourceModel]:
    from verif.generate.model.model_cases import ModelRequest, model_cases  # It loads both formats.

    if arguments.device_file:  # A mistake in it should not cost the whole run.
        open_device_file(arguments.device_file, [])
    path, is_synthetic = arguments.from_model, arguments.synthetic_weights
    request = ModelRequest(path, arguments.seed, arguments.shape, arguments.inputs, is_synthetic)
    cases, source = model_cases(request)
    if not cases:
        reason = next(source.left_out_lines(), "it computes nothing")
        raise InputError(f"{path}: {source.coverage} covered; {reason}")
    return cases, source


def require_no_other_suite(out: Path, ops: Collection[str]) -> None:
    """Reports would mix two models' layers, and a suite to pass on might keep real weights."""
    for manifest in sorted(out.glob(f"[!.]*/{MANIFEST_FILE}")):
        if manifest.parent.name not in ops:
            raise InputError(
                f"{manifest.parent} holds a suite that this model's would not replace: "
                "remove it, or choose another folder with -o"
            )


def closing_lines(arguments: Namespace, source: SourceModel, ops: Collection[str]) -> Iterator[str]:
    if arguments.device_file:
        yield from _capability_lines(arguments, source, ops)
    yield from source.left_out_lines(_LISTED)
    if count := source.past_the_sample:
        layers = "layer" if count == 1 else "layers"
        yield f"the sample does not reach {count} {layers}, whose inputs are seeded"
    if not source.has_real_weights:
        yield "the suite has synthetic weights, and no names from the model"
    elif source.past_the_sample is None:
        yield "the suite holds the model's weights and names; --synthetic-weights leaves them out"
    else:
        yield "the suite holds the model's weights and names, and the sample"
    yield f"{source.coverage} covered"


def _capability_lines(
    arguments: Namespace, source: SourceModel, ops: Collection[str]
) -> Iterator[str]:
    folders = [arguments.output_dir / op for op in ops]
    cases = [each for folder in folders for each in listed_cases(folder, read_manifest(folder))]
    formats = arguments.format or [source.format]
    declared = open_device_file(arguments.device_file, cases, formats[0])
    gaps = [(at, gap) for each in cases if (gap := declared.gap(each)) for at in each.case.origins]
    gaps = sorted(pair for pair in gaps if not pair[0].is_attached)
    for origin, gap in gaps:
        yield one_line(f"outside the device's capabilities: {origin}: {gap}", 700)
    count = sum(not origin.is_attached for each in cases for origin in each.case.origins)
    yield f"{len(gaps)} of {count} layers lie outside the capabilities in {arguments.device_file}"


def named_shape(text: str) -> tuple[str, Shape]:
    name, _, lengths = text.rpartition("=")
    if lengths.lower() == "scalar" and name:
        return name, ()
    if not name or not re.fullmatch(r"[0-9]{1,10}([xX,][0-9]{1,10}){0,7}", lengths):
        raise ArgumentTypeError(f"{one_line(text, 80)!r} is not like images=1x3x224x224")
    return name, tuple(map(int, re.split("[xX,]", lengths)))
