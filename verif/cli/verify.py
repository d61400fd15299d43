"""`opverif verify SUITE`"""

from argparse import Namespace

from verif.cli.options import Parser, add_jobs, add_quiet
from verif.cli.stored import add_suite, open_selected
from verif.core.errors import one_line
from verif.suite.read import StoredCase
from verif.suite.verify import case_problems, damage, mixtures, sound_operators, stray_cases
from verif.workers import in_batches


def configure(parser: Parser) -> None:
    add_suite(parser)
    add_jobs(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    suite, _, cases = open_selected(arguments)
    sound = sound_operators(suite)
    tasks = [(stored, stored.op in sound) for stored in cases]
    problems = [each for found in in_batches(_problems, tasks, arguments.jobs) for each in found]
    problems += stray_cases(suite)
    ops = {stored.op for stored in cases}
    problems += mixtures([each for each in suite.manifests.values() if each["op"] in ops])
    for problem in problems:
        print(one_line(problem, 1000))
    if problems:
        print(f"FAIL: {len(problems)} problems in {len(cases)} cases")
    elif not arguments.quiet:
        print(f"OK: {len(cases)} cases, {sum(len(stored.files) for stored in cases)} files")
    return 1 if problems else 0


def _problems(task: tuple[StoredCase, bool]) -> list[str]:
    stored, hashes_suffice = task
    return list(damage(stored) if hashes_suffice else case_problems(stored))
