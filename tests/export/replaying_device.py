"""A system under test for `tosa_verif_run_tests` whose outputs are the files `given_*.npy`."""

import shutil

from tosa_tools.runner.tosa_test_runner import TosaTestRunner


class TosaSUTRunner(TosaTestRunner):
    def runTestGraph(self):
        for name in self.testDesc["ofm_file"]:
            shutil.copy(self.testDirPath / f"given_{name}", self.testDirPath / name)
        return self.TosaGraphResult.TOSA_VALID, None
