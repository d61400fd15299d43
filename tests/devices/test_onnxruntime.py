import pytest

from tests.devices.support import named, run
from verif.core.defect import Defect
from verif.core.errors import Refusal
from verif.devices import RUNTIMES, WITNESSES


def test_the_device_fuses_nodes_and_the_witness_does_not():
    case = named("avg_pool2d_1x6x7x2_qi8_k2x3_s1x2_d2x2_same")
    assert run(WITNESSES["onnx"].name, case)[1].status == "pass"
    with pytest.raises(Refusal, match="QLinearAveragePool"):
        run("onnxruntime", case)


def test_a_defect_of_the_optimizer_does_not_excuse_the_witness():
    device, plain = RUNTIMES["onnxruntime"], WITNESSES["onnx"]
    of_optimizer, of_kernel = (Defect("a", each.name, "1", "", bool) for each in (device, plain))
    assert device.has(of_optimizer) and device.has(of_kernel)
    assert plain.has(of_kernel) and not plain.has(of_optimizer)
