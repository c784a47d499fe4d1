"""Options and fixtures. Tests that take `tsf` run on whichever device the command line names."""

import ast
from functools import cache
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings
from placement import InNumPy, InTorch

import tensift

pytest.register_assert_rewrite("compare")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# The markers of the tests that `make test` leaves to another target.
TARGETS = {
    "slow": "test-slow, as it needs many gigabytes",
    "onnxruntime": "test-onnx",
    "pytorch": "test-pytorch",
    "dask": "test-dask",
}
DEFAULT_MARKS = f"not ({' or '.join(TARGETS)})"


def pytest_addoption(parser):
    parser.addoption("--torch-device", help="give tensift PyTorch tensors there, such as cuda")
    parser.addoption("--effort", type=float, default=1, help="multiplies the generated cases")


def pytest_configure(config):
    for marker, target in TARGETS.items():
        config.addinivalue_line("markers", f"{marker}: run by make {target}")
    config.option.markexpr = config.option.markexpr or DEFAULT_MARKS


@cache
def imports_torch(path):
    lines = map(ast.unparse, ast.parse(path.read_text()).body)
    return any(line.startswith(("import torch", "from torch")) for line in lines)


def pytest_ignore_collect(collection_path, config):
    """`make test` imports no file that needs PyTorch, and so is the same once that is installed."""
    omits_torch = config.option.markexpr == DEFAULT_MARKS or not find_spec("torch")
    if collection_path.suffix == ".py" and omits_torch:
        return imports_torch(collection_path) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session, items):
    """Hands those files to `make test-pytorch`. One named on the command line runs as it is."""
    for item in items:
        has_target = any(map(item.get_closest_marker, TARGETS))
        if imports_torch(item.path) and not (has_target or session.isinitpath(item.path)):
            item.add_marker("pytorch")


@pytest.fixture(scope="session")
def tsf(pytestconfig):
    """tensift's functions, taking and returning NumPy arrays wherever the work is done."""
    device = pytestconfig.getoption("torch_device")
    return InTorch(device) if device else InNumPy()


@pytest.fixture
def set_threads():
    """tensift.set_num_threads, undone when the test ends."""
    before = tensift.get_num_threads()
    yield tensift.set_num_threads
    tensift.set_num_threads(before)
