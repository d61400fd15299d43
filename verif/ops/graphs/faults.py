"""Wrong ways to rewrite a graph."""

from verif.core.fault import Exemption, Fault

FAULTS: list[Fault] = []
EXEMPTIONS: list[Exemption] = []
