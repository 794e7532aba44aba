"""Naming devices, and sharing them among threads."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gamhal


def test_without_a_gpu_the_package_loads_and_says_why():
    program = """
import gamhal, sys
assert not {"scipy", "torch", "matplotlib", "pandas"} & set(sys.modules)
try:
    gamhal.cholesky_solve([[4]], [2])
except gamhal.DeviceError as error:
    print(error.code, error)
"""
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    said = subprocess.run(
        [sys.executable, "-c", program], env=hidden, check=True, capture_output=True, text=True
    ).stdout
    assert said.startswith("device_unavailable open_cuda: device unavailable: ")
    assert 'device="reference"' in said


@pytest.mark.parametrize("name", ["cpu", "cuda:", "cuda:-1", "cuda:x", "CUDA", 0, None, ["cuda"]])
def test_unknown_names(name):
    with pytest.raises(ValueError, match='must be "cuda", "cuda:N", "reference"'):
        gamhal.cholesky_solve([[1]], [1], device=name)


def test_options_are_honoured_or_refused():
    with pytest.raises(ValueError, match="the reference takes none"):
        gamhal.Device("reference", kernels="vendor")
    with pytest.raises(ValueError, match="kernels is 'quick'"):
        gamhal.Device("cuda", kernels="quick")
    with pytest.raises(ValueError, match="stream is 'main'"):
        gamhal.Device("cuda", stream="main")


def test_each_thread_has_its_own_named_device(device):
    assert gamhal.get_device(device) is gamhal.get_device(device)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(gamhal.get_device, device).result() is not gamhal.get_device(device)


def test_threads_take_turns_on_one_device(device, spd):
    shared, problems = gamhal.Device(device), spd(40, (32,))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda a: gamhal.cholesky_logdet(a, device=shared), problems))
    assert_allclose(found, np.linalg.slogdet(problems)[1])
    shared.release_workspace()
    assert shared.cached_bytes == 0


def test_the_gil_is_released(spd):
    """With switching turned off, the other thread can run only when a call lets go of the GIL."""
    plan, a = gamhal.CholeskyPlan(400, device="reference"), spd(400)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert not ran
        for _ in range(500):
            if not ran:
                plan.factor(a)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
