"""What `--op graph --describe` prints."""

from string import Template

DESCRIPTION = Template("""\
# graph
#
# Calls of other operators, joined by their tensors
#   inputs   each has a name, and the keys of any call's input or a range to be drawn from
#   nodes    at most $nodes, each after those that it reads. Each has an op, the names of its
#            inputs and outputs, and the attributes that `--op NAME --describe` lists.
#   outputs  names; by default, the results that no node reads
#
# Types: $types

[[cases]]
op = "graph"
dtype = "f32"
inputs = [
    { name = "x", shape = [1, 6, 6, 3], range = [-4, 4] },
    { name = "weights", shape = [4, 3, 3, 3], constant = true },
    { name = "scale", shape = [4], range = [0.5, 2], constant = true },
]
nodes = [
    { op = "conv2d", inputs = ["x", "weights"], attributes.kernel = [3, 3], outputs = ["y"] },
    { op = "mul", inputs = ["y", "scale"], outputs = ["scaled"] },
    { op = "relu", inputs = ["scaled"] },
]
""")
