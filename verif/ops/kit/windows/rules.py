"""What makes a window legal, and small enough to work out."""

import math

from verif.core.call import Call
from verif.core.rule import Rule, require
from verif.ops.kit.operands import CASE_ELEMENT_LIMIT
from verif.ops.kit.windows.geometry import Sliding, Window

_STATING = ("tf", "tflite", "tosa")
POSITIVE_STRIDE = Rule(
    "a stride must be at least 1", _STATING, word="stride0", fault="zero_stride_accepted"
)
POSITIVE_DILATION = Rule(
    "a dilation must be at least 1", _STATING, word="dilation0", fault="zero_dilation_accepted"
)
NO_CROPPING = Rule(
    "padding must not be negative", word="negative", fault="negative_padding_accepted"
)
_LONGEST_STEP = 2**15 - 1
"""LiteRT's kernels hold strides, dilations and padding in 16 bits."""
_MOST_TAPS_OF_AN_AXIS, _MOST_READS = 2**25, 2**29


def require_sliding(call: Call[Sliding], axes: int) -> None:
    """That the input is an image with that many spatial axes, and the attributes a window."""
    image, window = call.operands[0].shape, call.attributes
    require(len(image) == axes + 2, f"the input must have {axes + 2} axes")
    require(min(image[1:]) > 0, "only the batch may be empty")
    lengths = {len(window.kernel), len(window.strides), len(window.dilations)}
    require(lengths == {axes}, f"kernel, strides and dilations must each have {axes} numbers")
    is_explicit = window.padding == "explicit"
    require(is_explicit == (window.pads is not None), "pads and explicit padding go together")
    pads = window.pads if window.pads is not None else (0, 0) * axes
    require(len(pads) == 2 * axes, f"pads must have {2 * axes} numbers")
    POSITIVE_STRIDE.require(min(window.strides) > 0)
    POSITIVE_DILATION.require(min(window.dilations) > 0)
    NO_CROPPING.require(min(pads) >= 0)


def require_fitting(call: Call[Sliding], window: Window) -> None:
    require(min(axis.places for axis in window) > 0, "the kernel must fit in the padded input")
    longest = max(max(a.stride, a.dilation, a.before, a.after) for a in window)
    rule = f"a stride, dilation or padding may be at most {_LONGEST_STEP:,}"
    require(longest <= _LONGEST_STEP, rule)
    batch, *_, channels = call.operands[0].shape
    planes = max(batch, 1) * channels
    padded = planes * math.prod(a.before + a.length + max(a.after, a.overhang) for a in window)
    rule = f"the padded image may have at most {CASE_ELEMENT_LIMIT:,} elements"
    require(padded <= CASE_ELEMENT_LIMIT, rule)
    taps = [a.kernel * (a.length if call.attributes.is_transposed else a.places) for a in window]
    rule = f"an output's length times the kernel's may be at most {_MOST_TAPS_OF_AN_AXIS:,}"
    require(max(taps) <= _MOST_TAPS_OF_AN_AXIS, rule)
    rule = f"the windows together may read at most {_MOST_READS:,} elements"
    require(planes * math.prod(taps) <= _MOST_READS, rule)
