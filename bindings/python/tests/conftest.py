"""The tests run on the reference. On a GPU: pytest --device cuda --arrays numpy,resident,torch,cupy,jax."""

from types import SimpleNamespace

import numpy as np
import pytest

import gamhal


def pytest_addoption(parser):
    parser.addoption("--device", default="reference")
    parser.addoption("--arrays", default="numpy,resident", help="the kinds of array to pass")


def pytest_generate_tests(metafunc):
    if "kind" in metafunc.fixturenames:
        metafunc.parametrize("kind", metafunc.config.getoption("arrays").split(","), indirect=True)


def pytest_ignore_collect(collection_path, config):
    """The files in gpu/ are named after the library that they need."""
    if collection_path.parent.name == "gpu" and collection_path.suffix == ".py":
        return collection_path.stem.removeprefix("test_") not in config.getoption("arrays").split(",")


@pytest.fixture
def device(request):
    return request.config.getoption("device")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def kind(request, device):
    """`put` makes an array of this kind from NumPy's. `get` goes back, and insists on the kind."""
    name = request.param
    if name == "numpy":
        types, put, get = (np.ndarray, np.generic), np.array, np.asarray
    elif name == "resident":
        types, put, get = gamhal.DeviceArray, lambda x: gamhal.upload(x, device=device), gamhal.download
    elif name in ("torch", "torch_cpu"):
        import torch

        where = device if name == "torch" else "cpu"
        types, put, get = torch.Tensor, lambda x: torch.tensor(np.array(x), device=where), lambda x: x.cpu().numpy()
    elif name == "cupy":
        import cupy

        types, put, get = cupy.ndarray, cupy.array, cupy.asnumpy
    else:
        import jax

        jax.config.update("jax_enable_x64", True)
        where = jax.devices({"jax": "gpu", "jax_cpu": "cpu"}[name])[0]
        types, put, get = jax.Array, lambda x: jax.device_put(np.array(x), where), np.asarray

    def checked(array):
        assert isinstance(array, types)
        return get(array)

    return SimpleNamespace(name=name, put=put, get=checked, mutable=not name.startswith("jax"))


@pytest.fixture
def spd(rng):
    def make(n, batch=()):
        root = rng.standard_normal((*batch, n, 2 * n))
        return root @ root.swapaxes(-1, -2) / max(n, 1) + np.eye(n)

    return make
