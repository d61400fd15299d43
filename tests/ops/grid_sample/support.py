from verif.ops.grid_sample import GRID_SAMPLE
from verif.ops.grid_sample.calls import sampling


def sample_case(shape, size, method, dtype, *rest, **options):
    return GRID_SAMPLE.case_of(sampling(method, dtype, shape, size, *rest, **options))
