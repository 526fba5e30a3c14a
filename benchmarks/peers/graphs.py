"""RecBole and implicit."""

import tempfile
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.timing import TIMED_STEPS, serve, timed


def matrix(data, part="train"):
    user, item = data[part]
    return csr_matrix((np.ones(len(user), "f4"), (user, item)), tuple(data["shape"]))


def recbole_epoch(data, model, batch_size):
    import torch
    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.utils import get_model

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("data").mkdir()
        np.savetxt(
            "data/data.inter",
            data["train"].T,
            "%d",
            "\t",
            header="user_id:token\titem_id:token",
            comments="",
        )
        settings = {
            "data_path": folder,
            "train_batch_size": batch_size,
            "eval_args": {"split": {"RS": [0.998, 0.001, 0.001]}},
            "hidden_size_list": [64, 64],  # NGCF with our two layers
            "use_gpu": False,
        }
        config = Config(model, "data", config_dict=settings)
        loader = data_preparation(config, create_dataset(config))[0]
    network = get_model(model)(config, loader.dataset)
    optimizer, batches = torch.optim.Adam(network.parameters()), cycle(loader)

    def steps():
        for batch in islice(batches, TIMED_STEPS // 3):
            optimizer.zero_grad()
            network.calculate_loss(batch).backward()
            optimizer.step()

    return timed(steps, scale=data["train"].shape[1] / batch_size / (TIMED_STEPS // 3))


def als(train, **settings):
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):  # as implicit advises
        model = AlternatingLeastSquares(random_state=0, **settings)
        model.fit(train, show_progress=False)
    return model


def als_fit_and_recommend(data):
    train = matrix(data)
    return timed(
        lambda: als(train, factors=64).recommend(np.arange(train.shape[0]), train, N=10), 2
    )


def als_recommend(data):
    train = matrix(data)
    model = als(train, factors=64)
    return timed(lambda: model.recommend(np.arange(train.shape[0]), train, N=10))


def als_lists(data, output, **settings):
    """Each user's ten best, without training rows and then without validation rows as well."""
    train, users = matrix(data), np.arange(data["shape"][0])
    model = als(train, **settings)
    np.save(
        output,
        [model.recommend(users, seen, N=10)[0] for seen in (train, train + matrix(data, "valid"))],
    )
    return {}


if __name__ == "__main__":
    serve(globals())
