"""Work whose results must not depend on the devices. As a script, it runs on several CPUs."""

import sys

import jax
import numpy as np

import qgraph
import uem

TRAINED = {"epochs": 3, "width": 16}
RECOMMENDERS = {
    "qgcn2": {"model": "qgcn2", **TRAINED},
    "ngcf": {"model": "ngcf", "loss": "softmax", **TRAINED},
    "ease": {"model": "ease", "penalty": 50.0},
    "eigh": {"way": "eigh"},
    "chebyshev": {
        "way": "chebyshev",
        "damping": 0.1,
        "popularity": 0.1,
        "power": 1,
        "lowpass": 0.2,
        "rank": 8,
    },
}


def recommender(name, devices):
    train, valid, _ = qgraph.split(qgraph.simulate(101, 64, 14))
    model = qgraph.fit(train, valid=valid, devices=devices, **RECOMMENDERS[name])
    return model.recommend(k=64, devices=devices).sort_values(["user", "item"])["score"]


def counts(method, devices):
    posts = uem.simulate(500, groups=3, users=20, places=7, words_each=(0, 3), undated=0.2)
    options = {"preset": "paper", "restarts": 2, "steps": 8, "tolerance": 0, "burst": 0.5}
    return uem.fit(posts, "st", 3, method, devices=devices, **options).result.counts / 100


def gibbs(_, devices):
    """Each device draws its own random numbers, so only the means can agree."""
    apart = np.kron(np.eye(2), np.full(5, 0.19)) + 0.005
    tables = {"theta": [0.7, 0.3], "pi": apart, "phi": apart}
    posts = uem.simulate(2000, model="b", groups=2, users=10, places=10, tables=tables)
    fit = uem.fit(posts, "b", 2, "gibbs", "paper", chains=1, draws=200, warmup=20, devices=devices)
    return fit.groups()["share"] / 2


JOBS = dict.fromkeys(RECOMMENDERS, recommender) | {"cavi": counts, "cvb": counts, "gibbs": gibbs}


def results(devices, names=JOBS):
    return {name: np.asarray(JOBS[name](name, devices)) for name in names}


if __name__ == "__main__":
    output, local_devices, processes, process, address, *names = sys.argv[1:]
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", int(local_devices))
    if int(processes) > 1:
        jax.distributed.initialize(
            address,
            int(processes),
            int(process),
            cluster_detection_method="deactivate",
            initialization_timeout=120,
            coordinator_bind_address=address,
        )
    assert jax.device_count() == int(local_devices) * int(processes)
    np.savez(output, **results(jax.devices(), names or JOBS))
