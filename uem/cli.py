"""The `uem` command."""

import json
import pkgutil
from pathlib import Path
from typing import Annotated, Any

import typer

import uem
from recbase import cli
from recbase.cli import column, option
from recbase.errors import InputError
from recbase.files import check_output, write_text

app = cli.new_app("Bayesian models of who did what, where and when, which recommend experiences.")

Source = Annotated[str, typer.Argument(metavar="FILE", help="Posts, or a city's name, as kyoto.")]
Text = str | None
Ids = list[str] | None


@cli.with_options(table=cli.table_options)
def reading_options(
    table: dict[str, Any],
    user: Annotated[Text, column("users")] = None,
    time: Annotated[Text, column("times")] = None,
    place: Annotated[Text, column("places")] = None,
    words: Annotated[Text, column("tags or text")] = None,
    lat: Annotated[Text, column("latitudes")] = None,
    lon: Annotated[Text, column("longitudes")] = None,
    weight: Annotated[Text, column("weights")] = None,
    offset: Annotated[Text, column("offsets from UTC")] = None,
    slots: Annotated[str, option("month, season, weekday, hour, part-of-day or labels.")] = "month",
    timezone: Annotated[Text, option("Where the posts were made, such as Asia/Tokyo.")] = None,
    radius: Annotated[float | None, option("Cluster coordinates at this many metres.")] = None,
    places: Annotated[Text, option("A table of places' names and coordinates.")] = None,
    separator: Annotated[Text, option("Between words: a character, text or none.")] = None,
    tokenizer: Annotated[Text, option("A function from text to words, as module:name.")] = None,
    min_word_count: Annotated[int, option("Drop words that fewer posts have.")] = 1,
    max_word_share: Annotated[float, option("Drop words that a larger share of posts have.")] = 1.0,
) -> dict[str, Any]:
    options = dict(locals())
    try:
        options["tokenizer"] = tokenizer and pkgutil.resolve_name(tokenizer)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the tokenizer {tokenizer!r}: {error}.") from error
    return options.pop("table") | options


def fitting_options(
    method: Annotated[
        Text, option("cvb, cavi, svi, gibbs or nuts. [cavi if a model is named]")
    ] = None,
    preset: Annotated[Text, option("paper, for the paper's settings and no search.")] = None,
    concentration: Annotated[float | None, option("Of every Dirichlet prior.")] = None,
    burst: Annotated[float | None, option("Weigh a post by (posts in its visit)^-burst.")] = None,
    restarts: Annotated[
        int | None, option("Starts of cvb, cavi or svi, which are averaged.")
    ] = None,
    steps: Annotated[int | None, option("The most steps of one start.")] = None,
    chains: Annotated[int | None, option("Chains of gibbs or nuts.")] = None,
    draws: Annotated[int | None, option("Iterations of a chain after its warm-up.")] = None,
    warmup: Annotated[int | None, option("Iterations of warm-up or annealing.")] = None,
    progress: cli.Progress = True,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value is not None}


def _read(source: str, options: dict[str, Any]) -> "uem.Posts":
    from uem.data.datasets import FILES

    named = source in FILES and not Path(source).exists()
    posts = uem.dataset(source, **options) if named else uem.read_posts(source, **options)
    cli.tell(posts)
    return posts


@app.command()
def demo() -> None:
    """Fit on simulated posts; print recommendations and their accuracy."""
    posts = uem.simulate()
    stated: dict[str, Any] = {"model": "st", "groups": 4, "concentration": 0.1, "burst": 0}
    print(f"uem on SIMULATED data: {posts.size_in_words}\n")
    fitted = uem.fit(posts, **stated)
    cli.show(fitted.groups(2).reset_index())
    user = posts.ids["user"].ids[posts.user[0]]
    print(f"\nWhere, when and what, for {user}:")
    cli.show(fitted.recommend("experience", user=user, k=5))
    print("\nRecall on held-out visits:")
    recall = uem.evaluate(posts, **stated).to_frame()["recall"]
    cli.show(recall.unstack(sort=False).reset_index())


@app.command()
@cli.with_options(fitting=fitting_options, reading=reading_options)
def fit(
    source: Source,
    output: cli.Output,
    fitting: dict[str, Any],
    reading: dict[str, Any],
    model: Annotated[Text, option("b, s, t or st.")] = None,
    groups: Annotated[int | None, option("The number of groups.")] = None,
    seed: cli.Seed = 0,
) -> None:
    """Fit a model to posts, and save it. Settings left out are chosen on held-out visits."""
    check_output(output, source, reading["places"])
    fitted = uem.fit(_read(source, reading), model, groups, seed=seed, **fitting)
    fitted.save(output)
    cli.tell(f"{fitted}\nsaved {output}")


@app.command()
def recommend(
    model: cli.ModelFile,
    target: Annotated[
        str, typer.Argument(help="activity, place, time, user, several with commas, or experience.")
    ] = "experience",
    user: Annotated[Ids, option("A given user. Repeated conditions go row by row.")] = None,
    place: Annotated[Ids, option("A given place.")] = None,
    time: Annotated[Ids, option("A given time slot.")] = None,
    activity: Annotated[Ids, option("A given activity.")] = None,
    history: Annotated[Text, option("A file of new visitors' posts, in place of --user.")] = None,
    k: cli.Length = 10,
    candidate: Annotated[Ids, option("List only these places; repeatable.")] = None,
    exclude: Annotated[Ids, option("Never list these places; repeatable.")] = None,
    near: Annotated[Text, option("LAT,LON: list only places --within reach of it.")] = None,
    within: Annotated[float | None, option("Metres from --near.")] = None,
    interval: Annotated[float | None, option("Add credible intervals of this level.")] = None,
    include_seen: cli.IncludeSeen = False,
    format: cli.Format = "table",
) -> None:
    """List the most probable values of TARGET, given any of the other fields."""
    given = {"user": user, "place": place, "time": time, "activity": activity}
    conditions: dict[str, Any] = {
        name: ids[0] if len(ids) == 1 else ids for name, ids in given.items() if ids
    }
    limits: dict[str, Any] = {
        "candidates": candidate,
        "exclude": exclude,
        "near": near and near.split(","),
        "within": within,
    }
    options: dict[str, Any] = {
        "history": history,
        "exclude_seen": not include_seen,
        "interval": interval,
    }
    cli.show(
        uem.load(model).recommend(target.split(","), k=k, **conditions | limits | options), format
    )


@app.command()
@cli.with_options(fitting=fitting_options, reading=reading_options)
def evaluate(
    source: Source,
    fitting: dict[str, Any],
    reading: dict[str, Any],
    model: Annotated[Ids, option("b, s, t, st or paper; repeatable.")] = None,
    groups: Annotated[list[int] | None, option("Repeat it for a sweep.")] = None,
    split: Annotated[str, option("visit, photo, time or user.")] = "visit",
    k: Annotated[int | None, option("[10, or 5 of under 100 places]", "-k", "--k")] = None,
    seed: Annotated[list[int] | None, option("Repeat it to average over splits. [0]")] = None,
    format: cli.Format = "table",
) -> None:
    """Measure models and simple baselines on held-out posts."""
    posts = _read(source, reading)
    result = uem.evaluate(posts, model, groups, split=split, k=k, seed=seed or 0, **fitting)
    table = result.to_frame().reset_index()
    cli.show(table.assign(log_likelihood=table["model"].map(result.log_likelihood)), format)


@app.command()
def diagnose(model: cli.ModelFile, format: cli.Format = "table") -> None:
    """Say whether a fit can be trusted, and what to try next."""
    diagnosis = uem.load(model).diagnose()
    if format == "table":
        print(diagnosis)
    elif format == "csv":
        cli.show(diagnosis.numbers.reset_index(), format)
    else:
        print(json.dumps(diagnosis.to_dict()))


@app.command()
def report(
    model: cli.ModelFile,
    output: cli.Output,
    title: Annotated[Text, option("The page's heading. By default, the model's name.")] = None,
    include_users: Annotated[
        bool, option("Name each group's leading users.", "--include-users")
    ] = False,
) -> None:
    """Write a web page of groups, places, seasons and diagnosis; to a .geojson file, the places."""
    check_output(output, model)
    if Path(output).suffix.lower() in (".geojson", ".json"):
        uem.load(model).to_geojson(output)
    else:
        uem.load(model).report(output, title or Path(model).stem, include_users)
    cli.tell(f"saved {output}")


@app.command()
def photos(
    folder: Annotated[str, typer.Argument(help="Searched for images at any depth.")],
    output: cli.Output,
    user: Annotated[Text, option("Who took them. By default, each subfolder is a user.")] = None,
    labels: Annotated[Text, option("A file of scenes and activities, one a line.")] = None,
    model: Annotated[Text, option("A SigLIP model on Hugging Face, or its folder.")] = None,
    progress: cli.Progress = True,
) -> None:
    """Make posts of photos: time and position from EXIF, and five model-labelled words."""
    from recbase.tables.write import as_csv

    check_output(output, labels)
    journal = f"{output}.progress"
    posts, unreadable = uem.label_photos(
        folder, user=user, labels=labels, model=model, journal=journal, progress=progress
    )
    write_text(output, as_csv(posts), "utf-8-sig")  # the mark by which Excel knows UTF-8
    for name, reason in unreadable.items():
        cli.tell(f"unreadable: {name!r}: {reason}")
    missing = "{:,} with no time, {:,} with no position".format(
        *posts[["time", "lat"]].isna().sum()
    )
    cli.tell(f"saved {output}: {len(posts):,} photos ({missing}); {len(unreadable):,} unreadable")


def main() -> None:
    cli.run(app)
