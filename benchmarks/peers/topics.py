"""The paper's recipe for ST-UEM in Pyro, written from its description, and tomotopy's LDA."""

import os

from benchmarks.timing import TIMED_STEPS, serve, timed

GROUPS = 10
PAPER_STEPS = 5000


def pyro_recipe(data):
    """Dirichlet guides, Adam at 1e-3, and batches of a fifth of the posts; five words each."""
    import pyro
    import pyro.distributions as dist
    import torch
    from pyro.infer import SVI, TraceEnum_ELBO

    pyro.enable_validation(False)
    user, place, time = (torch.as_tensor(data[name]).long() for name in ("user", "place", "time"))
    words = torch.as_tensor(data["activity"]).long().reshape(len(user), -1)
    users, places, slots, vocabulary = (int(rows.max()) + 1 for rows in (user, place, time, words))
    shapes = {
        "theta": (GROUPS,),
        "pi": (GROUPS, users),
        "phi": (GROUPS, places),
        "tau": (GROUPS, slots),
        "sigma": (GROUPS, vocabulary),
        "mu": (places, vocabulary),
        "rho": (slots, vocabulary),
        "eta": (places, 3),
    }

    def tables(concentration):
        return [
            pyro.sample(name, dist.Dirichlet(concentration(name, shape)).to_event(len(shape) - 1))
            for name, shape in shapes.items()
        ]

    def model():
        theta, pi, phi, tau, sigma, mu, rho, eta = tables(lambda _, shape: torch.ones(shape))
        with pyro.plate("posts", len(user), subsample_size=len(user) // 5) as rows:
            u, at, t, w = user[rows], place[rows], time[rows], words[rows]
            g = pyro.sample("group", dist.Categorical(theta), infer={"enumerate": "parallel"})
            switch = pyro.sample(
                "switch", dist.Categorical(eta[at]), infer={"enumerate": "parallel"}
            )
            # Only the observed entries are gathered, which is Pyro at its best.
            pyro.factor("fields", (pi[g, u] * phi[g, at] * tau[g, t]).log())
            by_place, by_time, by_group = (
                table[row[..., None], w].log().sum(-1)
                for table, row in ((mu, at), (rho, t), (sigma, g))
            )
            pyro.factor(
                "words",
                torch.where(switch == 0, by_place, torch.where(switch == 1, by_time, by_group)),
            )

    def guide():
        positive = dist.constraints.positive
        tables(lambda name, shape: pyro.param(f"q_{name}", lambda: 1 + torch.rand(shape), positive))

    svi = SVI(model, guide, pyro.optim.Adam({"lr": 1e-3}), TraceEnum_ELBO(max_plate_nesting=1))
    return timed(lambda: [svi.step() for _ in range(TIMED_STEPS)], 2, PAPER_STEPS / TIMED_STEPS)


def lda_sweep(data):
    """The quicker of one worker and all of them."""
    import tomotopy

    def with_workers(workers):
        model = tomotopy.LDAModel(k=GROUPS, seed=0)
        for words in data["activity"].astype(str).reshape(len(data["user"]), -1).tolist():
            model.add_doc(words)
        model.optim_interval = 0
        return timed(lambda: model.train(TIMED_STEPS, workers=workers), scale=1 / TIMED_STEPS)

    return min(map(with_workers, (1, os.cpu_count())), key=lambda result: result["seconds"])


if __name__ == "__main__":
    serve(globals())
