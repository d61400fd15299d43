from verif.diagnose.findings import Diagnosis


def diagnose(*arguments: object) -> Diagnosis:
    return Diagnosis()
