"""The peak memory of the heaviest jobs, each in a fresh process. Name some to run only those."""

import sys

import qgraph
import uem
from benchmarks.store import show
from benchmarks.timing import in_fresh_process, peak_gb


def kyoto(method, **options):
    train, test, _ = uem.split(uem.dataset("kyoto"))
    fit = uem.fit(train, method=method, preset="paper", **options)
    fitting, diagnosis = peak_gb(), fit.diagnose()
    fit.to_arviz()
    return (
        f"{fitting:.1f} GB to fit; {fit.log_likelihood(test):.2f} nats a post. {diagnosis.verdict}"
    )


def gowalla():
    model = qgraph.fit(qgraph.dataset("gowalla"), "qgcn2", epochs=3, patience=None)
    return model.outcome.notes[0]


JOBS = {
    "cavi": lambda: kyoto("cavi"),
    "svi": lambda: kyoto("svi"),
    "gibbs": lambda: kyoto("gibbs", warmup=150, draws=450),  # as many are kept as by default
    "qgcn2": gowalla,
}


def measure(name):
    note = JOBS[name]()
    return {"peak GB": f"{peak_gb():.1f}", "note": note}


if __name__ == "__main__":
    show("Memory", {name: in_fresh_process(measure, name) for name in sys.argv[1:] or JOBS})
