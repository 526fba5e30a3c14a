"""A folder of photographs, to a table of posts."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from recbase.errors import InputError
from recbase.files import PathLike, check_output
from recbase.progress import progress_bar
from recbase.tables.read import decode
from uem.photos.labeller import DEFAULT_MODEL, Labeller, siglip_labeller

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".bmp"}
BATCH = 16
MAX_LABELS = 5_000


class Labelled(NamedTuple):
    posts: pd.DataFrame  # photo, user, time, lat, lon, words: ready for `read_posts`
    unreadable: dict[str, str]  # why, by file


def _labels(source: PathLike | Sequence[str] | None) -> list[str]:
    source = Path(__file__).with_name("labels.txt") if source is None else source
    if isinstance(source, str | os.PathLike):
        source = decode(Path(source).read_bytes(), str(source), None)[0].splitlines()
    labels = list(dict.fromkeys(filter(None, (label.strip() for label in source))))
    if not 0 < len(labels) <= MAX_LABELS or any(
        mark in label for label in labels for mark in ",;|"
    ):
        raise InputError(f"Give 1 to {MAX_LABELS:,} labels, one a line, without , ; or | in them.")
    return labels


def load_labeller(model: str, labels: list[str]) -> Labeller:
    if not all(map(find_spec, ("PIL", "pillow_heif", "torch", "transformers"))):
        raise InputError('Labelling photos needs an extra: pip install ".[photos]" in the clone.')
    import pillow_heif

    pillow_heif.register_heif_opener()
    return siglip_labeller(model, labels)


def _recall(journal: Path) -> dict[str, Any]:
    done = {}
    for line in journal.read_bytes().splitlines() if journal.is_file() else ():
        with suppress(ValueError, TypeError):  # a line that a kill cut short
            key, record = json.loads(line)
            done[key] = record
    return done


def label_photos(
    folder: PathLike,
    *,
    user: str | None = None,
    labels: PathLike | Sequence[str] | None = None,
    model: str | None = None,
    journal: PathLike | None = None,
    progress: bool = True,
) -> Labelled:
    """Time and position from each image's EXIF, and its five nearest `labels`, model-labelled.

    Without `user`, each subfolder is one. Finished photos are noted in the `journal` file, so
    that a second call labels only those that are new or changed.
    """
    root, names, model = (
        Path(folder).expanduser().resolve(),
        _labels(labels),
        model or DEFAULT_MODEL,
    )
    images = (
        path for path in root.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file()
    )
    files = sorted(p.relative_to(root) for p in images)
    files = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    if not files:
        raise InputError(f"There are no images in {folder}.")
    recipe = hashlib.sha256(json.dumps([model, names]).encode()).hexdigest()[:16]
    keys = {f: f"{recipe} {(s := (root / f).stat()).st_size} {s.st_mtime_ns} {f}" for f in files}
    notes = check_output(journal) if journal else Path(os.devnull)
    done, unreadable = _recall(notes), dict[str, str]()
    if waiting := [file for file in files if keys[file] not in done]:
        labeller = load_labeller(model, names)
        with notes.open("a") as log, progress_bar("photos", len(waiting), progress, "photo") as bar:
            for start in range(0, len(waiting), BATCH):
                batch = waiting[start : start + BATCH]
                for file, record in _label_batch(root, batch, labeller, unreadable).items():
                    done[keys[file]] = record
                    log.write("\n" + json.dumps([keys[file], record]))
                log.flush()
                bar.update(len(batch))
    rows = [
        {
            "photo": f.as_posix(),
            "user": user or (root.name, *f.parts)[len(f.parts) > 1],
            **done[keys[f]],
        }
        for f in files
        if keys[f] in done
    ]
    if not rows:
        raise InputError(
            f"None of the {len(files):,} images can be read: {next(iter(unreadable.values()))}"
        )
    return Labelled(pd.DataFrame(rows), unreadable)


def _label_batch(
    root: Path, files: list[Path], labeller: Labeller, unreadable: dict[str, str]
) -> dict[Path, Any]:
    from uem.photos.exif import read_photo

    photos = {}
    for file in files:
        try:
            photos[file] = read_photo(root / file)
        except Exception as error:  # image decoders fail in many ways
            unreadable[file.as_posix()] = str(error)
    words = labeller([photo.image for photo in photos.values()]) if photos else []
    return {
        file: {"time": photo.time, "lat": photo.lat, "lon": photo.lon, "words": ";".join(own)}
        for (file, photo), own in zip(photos.items(), words, strict=True)
    }
