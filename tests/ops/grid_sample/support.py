from verif.ops.grid_sample import GRID_SAMPLE
from verif.ops.grid_sample.calls import sampling


def sample_case(*arguments, **options):
    return GRID_SAMPLE.case_of(sampling(*arguments, **options))
