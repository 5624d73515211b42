"""The CPU is the only device."""

import pytest

from .binding import api, check, raw
from .dlpack import CPU, CUDA
from .support import fails

EXISTS = 0


def test_only_the_cpu_exists():
    assert [api.GetDeviceAttr(device, 0, EXISTS) for device in (CPU, CUDA, 4)] == [1, 0, 0]


@pytest.mark.parametrize("attribute", range(1, 9))
def test_the_attributes_of_a_gpu(attribute):
    assert api.GetDeviceAttr(CPU, 0, attribute) is None
    with fails("device"):
        api.GetDeviceAttr(CUDA, 0, attribute)


def test_only_the_cpu_can_be_waited_for():
    assert raw.DGLSynchronize(CPU, 0, None) == 0
    with fails("device"):
        check(raw.DGLSynchronize(CUDA, 0, None))
