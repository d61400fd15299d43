import pytest

from tests.devices.support import named, run
from verif.core.errors import Refusal
from verif.devices import RUNTIMES, WITNESSES


def test_the_device_fuses_nodes_and_the_witness_does_not():
    case = named("avg_pool2d_1x6x7x2_qi8_k2x3_s1x2_d2x2_same")
    assert run(WITNESSES["onnx"].name, case)[1].status == "pass"
    with pytest.raises(Refusal, match="QLinearAveragePool"):
        run("onnxruntime", case)


def test_only_the_unoptimized_variant_takes_its_defects_from_another_name():
    shared = {name: each.project for name, each in RUNTIMES.items() if each.project != name}
    assert shared == {"onnxruntime-unoptimized": "onnxruntime"}
