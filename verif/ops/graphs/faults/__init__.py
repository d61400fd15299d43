"""Wrong ways to rewrite a graph. Each is a device that computes every operator alone rightly."""

from verif.ops.graphs.faults import folding, fusing, reordering, reusing

FAULTS = [*folding.FAULTS, *fusing.FAULTS, *reordering.FAULTS, *reusing.FAULTS]
