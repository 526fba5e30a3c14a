"""Several devices, several processes and a GPU all give what one CPU gives."""

import re
import runpy
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import jax
import numpy as np
import pytest

import qgraph
import uem
from qgraph.graph import mixing, singular, spectrum
from qgraph.graph.adjacency import normalise
from qgraph.models import damped_walk, scorers
from recbase.sparse import Csr, Sparse

SCRIPT = Path(__file__).with_name("jobs.py")
results = runpy.run_path(str(SCRIPT))["results"]
needs_gpu = pytest.mark.skipif(jax.default_backend() != "gpu", reason="there is no GPU")


@cache
def on_one_cpu(name):
    with jax.default_device(jax.devices("cpu")[0]):
        return results(None, [name])[name]


def check(found, tolerance=2e-3):
    assert found
    for name, values in found.items():
        np.testing.assert_allclose(values, on_one_cpu(name), atol=tolerance, err_msg=name)


def launch(folder, local_devices, processes, *names):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    files = [folder / f"{process}.npz" for process in range(processes)]
    running = [
        subprocess.Popen(
            map(str, [sys.executable, SCRIPT, file, local_devices, processes, at, address, *names])
        )
        for at, file in enumerate(files)
    ]
    try:
        assert [process.wait(600) for process in running] == [0] * processes
    finally:
        for process in running:
            process.kill()
    for file in files:
        with np.load(file) as found:
            check(dict(found))


@pytest.mark.slow
def test_three_cpu_devices(tmp_path):
    launch(tmp_path, 3, 1)


@pytest.mark.slow
def test_two_processes(tmp_path):
    # CPU collectives listen on the address of the host's name, and JAX has no setting for that.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("this host's name is not a loopback address")
    launch(tmp_path, 1, 2, "qgcn2", "ease", "cvb", "gibbs")


@needs_gpu
@pytest.mark.parametrize("shared", [False, True])
def test_gpus(shared):
    # Training's own dense products may round to ten bits there.
    check(results(jax.devices() if shared else None), tolerance=2e-2)


@needs_gpu
@pytest.mark.parametrize("way", ["eigh", "chebyshev"])
def test_the_walk_keeps_its_precision_on_a_gpu(way):
    data = qgraph.simulate(2000, 1200)
    with jax.default_device(jax.devices("cpu")[0]):
        expected = qgraph.walk_matrix(data, way=way)
    np.testing.assert_allclose(qgraph.walk_matrix(data, way=way), expected, atol=2e-5)


def test_spectral_products_ask_for_full_precision():
    """A CPU always gives it, so only the compiled program shows whether it was asked for."""
    graph, square, row = normalise(qgraph.simulate().matrix), np.eye(200, dtype="f4"), np.ones(200)
    large = jax.ShapeDtypeStruct((2100, 2100), "f4")
    filtered = scorers.Filter(*[row] * 4, square, square, row, row[:0], None, None)
    programs = [
        damped_walk._by_cholesky.trace(large, 0.1, 2, np.ones(2100), np.ones(2100)),
        singular.leading_vectors.trace(Sparse.of(graph), 8, jax.random.key(0)),
        spectrum._block.trace(square, square, row, square, row),
        mixing._add_entrywise.trace(square, square, square, row),
        jax.jit(scorers.Filter.__call__).trace(filtered, Csr.of(graph)),
    ]
    for program in programs:
        products = re.findall(r"stablehlo\.dot_general.*", program.lower().as_text())
        assert products and all("HIGHEST" in product for product in products)


def test_bad_devices():
    with pytest.raises(uem.InputError, match=r"jax.devices\(\)"):
        qgraph.fit(qgraph.simulate(), devices="gpu")
    with pytest.raises(uem.InputError, match="can share the posts"):
        uem.fit(uem.simulate(50), method="svi", devices=jax.devices())
