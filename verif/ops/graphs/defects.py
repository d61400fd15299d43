"""What real runtimes get wrong in a graph, and in none of its nodes alone."""

from verif.core.defect import Defect

DEFECTS: list[Defect] = []
