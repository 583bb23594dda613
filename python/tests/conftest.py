"""What the tests share. `cargo xtask test-python` builds the package, and runs them."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

import manykind

# JAX would take most of the GPU's memory at once.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Open MPI would refuse a container's root, and more processes than cores.
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


@functools.cache
def why_no_gpu():
    try:
        model = manykind.Model("pub enum Cell { One } pub fn step(_: &Cell) {}")
        manykind.Simulation(model, shape=1, device="cuda")
    except manykind.DeviceError as error:
        return str(error)
    return None


@pytest.fixture
def skip_for_gpu():
    """Skips a test of the GPU that lacks something, unless it has been asked for."""
    return pytest.fail if os.environ.get("MANYKIND_REQUIRE_GPU") == "1" else pytest.skip


@pytest.fixture
def need_gpu(skip_for_gpu):
    def need():
        if why := why_no_gpu():
            skip_for_gpu(f"needs a GPU: {why}")

    return need


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def checkout():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def command():
    """Runs the package's own `manykind` command."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "manykind", *arguments], capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done

    return run
