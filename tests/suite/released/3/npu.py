"""LiteRT with a wrong add. An interrupted run resumes only while this file keeps its bytes."""

import os
import signal
import time

from verif.devices import RUNTIMES


def run(job):
    if job.case.op == os.environ.get("INTERRUPT_AT"):
        time.sleep(2)  # The case before is being saved.
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(60)
    outputs = RUNTIMES["litert"].run(job.model, job.case, job.inputs)
    return [values + 1 for values in outputs] if job.case.op == "add" else outputs
