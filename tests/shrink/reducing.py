"""A whole reduction in this process."""

from tests.shrink.support import SEED, bench_for, stored_case
from verif.check.examination import Terms
from verif.shrink.session import shrink


def shrunk_on(function, op, case_id, format_name="onnx", max_runs=300, **terms):
    bench = bench_for(function, Terms(format_name, **terms))
    stored = stored_case(op, case_id, format_name)
    return shrink(stored, bench, [format_name], SEED, max_runs), bench
