"""RecBole, PyTorch Geometric and implicit."""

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


def geometric_epoch(data, batch_size, device="cpu"):
    """The quickest adjacency format, normalised once, with fused Adam and unchecked negatives."""
    import torch
    from torch_geometric.nn import LightGCN
    from torch_geometric.nn.conv.gcn_conv import gcn_norm
    from torch_geometric.utils import to_torch_coo_tensor, to_torch_csr_tensor

    torch.set_default_device(device)
    users, items = map(int, data["shape"])
    pairs = torch.as_tensor(data["train"]).long() + torch.tensor([[0], [users]])
    both_ways = torch.cat([pairs, pairs.flip(0)], dim=1)
    edges = gcn_norm(both_ways, None, users + items, add_self_loops=False)
    network = LightGCN(users + items, 64, 2, normalize=False)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)

    def step(*graph):
        user, seen = pairs[:, torch.randint(pairs.shape[1], (batch_size,))]
        unseen = users + torch.randint(items, (batch_size,))
        final = network.get_embedding(*graph)
        own = final[user]
        scores = ((own * final[item]).sum(dim=1) for item in (seen, unseen))
        optimizer.zero_grad()
        network.recommendation_loss(*scores, node_id=torch.cat([user, seen, unseen])).backward()
        optimizer.step()

    def steps(graph, count):
        for _ in range(count):
            step(*graph)
        torch.get_device_module(device).synchronize()

    matrices = (to(*edges, users + items) for to in (to_torch_csr_tensor, to_torch_coo_tensor))
    graphs = [edges, *((matrix,) for matrix in matrices)]
    count = TIMED_STEPS // 3 if device == "cpu" else 4 * TIMED_STEPS
    best = min(graphs, key=lambda graph: timed(lambda: steps(graph, count // 4), 1)["seconds"])
    return timed(lambda: steps(best, count), 2, pairs.shape[1] / batch_size / count)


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
