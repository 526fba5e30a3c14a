"""The `qgraph` command."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import qgraph
from recbase import cli
from recbase.cli import column, option
from recbase.errors import InputError
from recbase.files import check_output

app = cli.new_app("Quantum-walk graph recommenders, and their baselines.")

MODELS = "walk, bpr, ngcf, lightgcn, qgcn1, qgcn2, ease or popular"
Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="Interactions: files, a folder, or ml-1m, gowalla, yelp2018 or amazon-book.",
    ),
]
Valid = Annotated[str | None, option("A file of validation rows, which never train.")]
Settings = Annotated[
    list[str] | None, option("NAME=VALUE, such as width=128; repeatable.", "--set")
]
Ids = list[str] | None


@cli.with_options(table=cli.table_options)
def reading_options(
    table: dict[str, Any],
    user: Annotated[str | None, column("users")] = None,
    item: Annotated[str | None, column("items")] = None,
    rating: Annotated[str | None, column("ratings")] = None,
    time: Annotated[str | None, column("times")] = None,
    min_rating: Annotated[float | None, option("Keep ratings of at least this.")] = None,
    min_count: Annotated[int, option("Drop users and items with fewer rows.")] = 1,
    max_count: Annotated[int | None, option("Drop users and items with more rows.")] = None,
    titles: Annotated[str | None, option("A table of items and their titles.")] = None,
) -> dict[str, Any]:
    options = dict(locals())
    return options.pop("table") | options


def _read(sources: list[str], options: dict[str, Any]) -> "qgraph.Interactions":
    from qgraph.data.datasets import FILES

    named = len(sources) == 1 and sources[0] in FILES and not Path(sources[0]).exists()
    data = (
        qgraph.dataset(sources[0], **options)
        if named
        else qgraph.read_interactions(sources, **options)
    )
    cli.tell(data)
    return data


def _held_out(options: dict[str, Any], **files: str | None) -> dict[str, Any]:
    unfiltered = options | {"min_count": 1, "max_count": None, "titles": None}
    return {name: _read([file], unfiltered) for name, file in files.items() if file}


def _settings(pairs: list[str] | None) -> dict[str, Any]:
    from qgraph.models.registry import MODELS

    settings, known = {}, {name for model in MODELS.values() for name in model.settings}
    for name, equals, value in (pair.partition("=") for pair in pairs or []):
        if not equals or (name := name.replace("-", "_")) not in known:
            raise InputError(f"--set takes NAME=VALUE, with one of {', '.join(sorted(known))}.")
        try:
            settings[name] = json.loads("0" + value if value.startswith(".") else value)
        except ValueError:
            settings[name] = value
    return settings


@app.command()
def demo() -> None:
    """Fit on simulated readers; print recommendations and their accuracy."""
    data = qgraph.simulate()
    print(f"qgraph on SIMULATED data: {data.shape[0]} readers, {data.shape[1]} books\n")
    results = [qgraph.evaluate(data, model) for model in ("qgcn2", "walk", "popular")]
    print("The paper's Model 2 (qgcn2) for reader-001, who mostly reads mysteries:")
    cli.show(results[0].model.recommend("reader-001", k=5))
    print("\nAccuracy on held-out books:")
    for result in results:
        recall, ndcg = result.summary[["recall@10", "ndcg@10"]]
        print(f"  {result.model.name:8} Recall@10 {recall:.3f}  nDCG@10 {ndcg:.3f}")


@app.command()
@cli.with_options(reading=reading_options)
def fit(
    sources: Sources,
    output: cli.Output,
    reading: dict[str, Any],
    model: Annotated[str, option(f"{MODELS}.")] = "walk",
    settings: Settings = None,
    valid: Valid = None,
    checkpoint: Annotated[str | None, option("A file from which training can resume.")] = None,
    seed: cli.Seed = 0,
    progress: cli.Progress = True,
) -> None:
    """Fit a recommender, and save it."""
    check_output(output, *sources, valid, reading["titles"])
    options = _settings(settings) | _held_out(reading, valid=valid)
    data = _read(sources, reading)
    fitted = qgraph.fit(data, model, seed, checkpoint=checkpoint, progress=progress, **options)
    fitted.save(output)
    cli.tell(f"{fitted}\nsaved {output}")


@app.command()
def recommend(
    model: cli.ModelFile,
    user: Annotated[Ids, option("A user; repeatable. By default, everyone.")] = None,
    history: Annotated[Ids, option("A new user's item, by id or title; repeatable.")] = None,
    similar_to: Annotated[Ids, option("List items like this one instead; repeatable.")] = None,
    k: cli.Length = 10,
    candidate: Annotated[Ids, option("List only these items; repeatable.")] = None,
    exclude: Annotated[Ids, option("Never list these items; repeatable.")] = None,
    include_seen: cli.IncludeSeen = False,
    format: cli.Format = "table",
) -> None:
    """List the best items for users, or for a new user's history."""
    if similar_to and (user or history):
        raise InputError("--similar-to cannot go with --user or --history.")
    fitted, limits = qgraph.load(model), {"candidates": candidate, "exclude": exclude}
    if similar_to:
        cli.show(fitted.similar(similar_to, k, **limits), format)
    else:
        cli.show(
            fitted.recommend(user, k, history=history, exclude_seen=not include_seen, **limits),
            format,
        )


@app.command()
@cli.with_options(reading=reading_options)
def evaluate(
    sources: Sources,
    reading: dict[str, Any],
    model: Annotated[Ids, option(f"{MODELS}; repeat it to compare with the first.")] = None,
    settings: Settings = None,
    split: Annotated[str, option("random, time or leave-one-out.")] = "random",
    test: Annotated[str | None, option("A file of test rows, in place of a split.")] = None,
    valid: Valid = None,
    k: Annotated[list[int] | None, option("A list length; repeatable. [10]", "-k", "--k")] = None,
    seed: Annotated[list[int] | None, option("Repeat it to average over seeds. [0]")] = None,
    format: cli.Format = "table",
    progress: cli.Progress = True,
) -> None:
    """Split the data, fit, and measure the lists on the test rows."""
    options = _settings(settings) | _held_out(reading, test=test, valid=valid)
    options |= {"split": split, "k": k or 10, "progress": progress}
    data, models, seeds = _read(sources, reading), model or ["walk"], seed or [0]
    if len(models) > 1 or len(seeds) > 1:
        table = qgraph.compare(data, models, seed=seeds, **options)
        cli.tell(f"difference is from {models[0]}; low and high are its 95% interval")
        cli.show(table.reset_index(), format)
    else:
        result = qgraph.evaluate(data, models[0], seed=seeds[0], **options)
        cli.tell(result.model)
        cli.show(result.summary.rename_axis("metric").reset_index(name="value"), format)


def main() -> None:
    cli.run(app)
