"""Playing a device in this process, on a few operators' smoke cases."""

import numpy as np

from tests.support import InProcess
from verif.check.examination import Terms, examine
from verif.core.errors import Refusal
from verif.core.selection import Selection
from verif.diagnose.explain import diagnose
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.suite.read import open_suite


def smoke_cases(folder, ops, format_name, most_elements=5000):
    request = Request(Selection(ops, (format_name,), tags=("smoke",)), witnessed=False)
    small = [case for case in plan(request) if case.elements <= most_elements]
    generate(request, small, folder, InProcess())
    return open_suite(folder).select()


def right(stored):
    if stored.case.expects_refusal:
        return Refusal("illegal")
    return [np.array(values) for values in stored.answers(None)[0].values]


def diagnosis_of(cases, device, format_name=None, catalogue=False):
    """`device` gives a valid case's outcome, or None for the right one."""
    outcomes = {}
    for stored in cases:
        played = None if stored.case.expects_refusal else device(stored)
        outcomes[stored.id] = right(stored) if played is None else played
    terms = Terms(format_name)
    verdicts = examine(cases, lambda stored: outcomes[stored.id], terms).verdicts
    found = diagnose(
        verdicts,
        lambda stored: outcomes[stored.id],
        terms,
        lambda operator: operator.catalogue if catalogue else (),
    )
    failed = [stored.id for stored, verdict in verdicts if verdict.ran_and_fails(False)]
    assert sorted(case for group in found.groups for case in group.cases) == sorted(failed)
    return found
