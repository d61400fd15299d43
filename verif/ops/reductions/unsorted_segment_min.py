"""unsorted_segment_min: the smallest elements among the slices that have the same id."""

import numpy as np

from verif.ops.reductions.segments import Combination
from verif.ops.reductions.unsorted_segment_max import segment_extremum

UNSORTED_SEGMENT_MIN = segment_extremum("Min", Combination(np.minimum, lambda dtype: dtype.highest))
