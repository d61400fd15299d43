"""unsorted_segment_sum: the sum of the slices that have the same id, wherever they lie."""

from verif.ops.reductions.segment_sum import summing_segments

UNSORTED_SEGMENT_SUM = summing_segments("unsorted_segment_sum", "UnsortedSegmentSum")
