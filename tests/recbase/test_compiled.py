import subprocess
import sys

import pytest

from recbase.compiled import MAPPINGS

SCRIPT = """
import qgraph, uem
from recbase import compiled

def mappings_after(fit):
    fit()
    return len(compiled.MAPPINGS.read_text().splitlines())

def fits(size):
    uem.fit(uem.simulate(50, users=size), preset="paper")
    qgraph.fit(qgraph.simulate(10 * size), "bpr", epochs=1, patience=None)

first, second = (mappings_after(lambda: fits(size)) for size in (3, 4))
assert second > first + 200
compiled.MOST_MAPPINGS = first
assert mappings_after(lambda: fits(5)) < second
"""


@pytest.mark.slow
@pytest.mark.skipif(not MAPPINGS.exists(), reason="only Linux limits and lists mappings")
def test_fits_of_many_shapes_do_not_pile_up_mappings(monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
