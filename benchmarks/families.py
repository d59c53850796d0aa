"""Family against the retailer's label, by a network that was fitted without that retailer.

It fits the family network ten times, with the code that builds the shipped one, so it needs the
`train` extra and a quarter of an hour.
"""

import multiprocessing
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

from benchmarks import labels, peers
from benchmarks.measuring import show
from dyelot.colour.difference import ciede2000
from dyelot.colour.naming.reference_colours import compress_chroma
from dyelot.colour.naming.shop_model import family_probabilities
from dyelot.colour.naming.vocabulary import FAMILIES, PATTERNS
from dyelot.colour.spaces import srgb_to_lab
from dyelot.photos.images.sample import Photo
from dyelot.photos.palettes.classifier import choose_pattern, family_log_probabilities
from dyelot.photos.palettes.extract import analyse_photo
from dyelot.photos.palettes.window import product_window
from dyelot.settings import PaletteSettings
from tests import cluttered
from training import family, scenes, windows
from training.sources import RETAILERS, SETS, Listed, listed_photos

Numbers = NDArray[np.intp]

OWN_SETS = ("hm", "myntra")
SAME_RETAILERS = "the same retailers"  # the fold that leaves out only the styles of `OWN_SETS`
_SUREST, _NEIGHBOURS = 0.6, 25
_FOREIGN_SHARE, _FOREIGN = 0.1, 10.0  # a colour that is this far, in dE00, from all clean ones
_OVERLAYS = cluttered.KINDS[:5]
AS_IT_IS, SAVED_AGAIN, PADDED, CLUTTERED = range(4)


class Form(NamedTuple):
    """One form of a photo, measured as far as the family network."""

    window: NDArray[np.float16]
    lab: NDArray[np.float64]
    shares: NDArray[np.float64]


def _form(photo: Photo) -> Form:
    sample, product, segments, _ = analyse_photo(photo, PaletteSettings())
    return Form(product_window(sample, product).astype(np.float16), segments.lab, segments.shares)


def forms_of(listed: Listed, number: int) -> list[Form]:
    """The clutter is drawn by other code than that which taught the mask."""
    photo = windows.opened(listed)
    opaque = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    opaque = opaque.convert("RGB")
    padded = ImageOps.pad(opaque, cluttered.SIZE, color=opaque.getpixel((0, 0)))
    ink = tuple(np.random.default_rng(number).integers(0, 230, 3).tolist())
    overlay = _OVERLAYS[number % len(_OVERLAYS)]
    covered = overlay(padded.copy(), Image.new("RGBA", cluttered.SIZE), ink)
    saved = [
        windows.saved_again(photo, 0.75, 80),
        *(scenes.as_jpeg(p, 90) for p in (padded, covered)),
    ]
    return [_form(form) for form in (listed.path, *saved)]


_shared: dict = {}  # forked workers read the windows here, as they are gigabytes


def _fit_fold(fold: str) -> family.Network:
    torch.set_num_threads(1)
    shown, photos = _shared["windows"], _shared["photos"]
    if fold != SAME_RETAILERS:
        own_sets = [name for name, (_, retailer) in SETS.items() if retailer == fold]
        judges = family.fit_judges(shown, ~np.isin(shown.sources, own_sets))
        return family.Network(judges, family.Pattern())
    chosen = ~np.isin(shown.styles, [photo.style for photo in photos if _is_held_out(photo)])
    return family.Network(family.fit_judges(shown, chosen), family.fit_pattern(shown, chosen))


def _is_held_out(photo: Listed) -> bool:
    """All of `myntra`, and half the styles of `hm`, whose studio has no other photos."""
    return photo.set == "myntra" or (photo.set == "hm" and zlib.crc32(photo.style.encode()) % 2 > 0)


@torch.no_grad()
def evidence_of(
    network: family.Network, forms: list[Form]
) -> tuple[NDArray[np.float16], list[str]]:
    """Return what `classify_product` would, with this network."""
    shown = torch.from_numpy(np.stack([form.window for form in forms])).float()
    odds, features, patterns = (output.numpy() for output in network.eval()(shown))
    chances = [
        family_log_probabilities(own, form.lab, form.shares)
        for own, form in zip(odds, forms, strict=True)
    ]
    found = [
        choose_pattern(own, form.lab, form.shares)
        for own, form in zip(patterns, forms, strict=True)
    ]
    return np.hstack([chances, features]).astype(np.float16), found


def _truth(photos: list[Listed]) -> Numbers:
    return np.array([FAMILIES.index(photo.family) for photo in photos])


def _has_foreign_colour(clean: Form, covered: Form) -> bool:
    large = covered.lab[covered.shares > _FOREIGN_SHARE]
    return any(ciede2000(clean.lab, colour).min() > _FOREIGN for colour in large)


def _photo_alone(
    network: family.Network, photos: list[Listed], forms: list[list[Form]]
) -> list[float]:
    votes = [
        family_probabilities(evidence_of(network, list(own))[0]) for own in zip(*forms, strict=True)
    ]
    found = [own.argmax(axis=1) for own in votes]
    right, confidence = found[AS_IT_IS] == _truth(photos), votes[AS_IT_IS].max(axis=1)
    surest = np.argsort(-confidence)[: int(_SUREST * len(photos))]
    return [
        *(right.mean(), confidence.mean(), right[surest].mean(), confidence[surest].mean()),
        np.mean(found[SAVED_AGAIN] != found[AS_IT_IS]),
        np.mean(found[CLUTTERED] != found[PADDED]),
        np.mean([_has_foreign_colour(own[PADDED], own[CLUTTERED]) for own in forms]),
    ]


def _best_peer(colours: NDArray[np.float64], truth: Numbers, held: NDArray[np.bool_]) -> float:
    """Give each peer a nearest-neighbour namer that is fitted to the other retailers."""
    scores = []
    for own in colours.transpose(1, 0, 2):
        points = compress_chroma(srgb_to_lab(own))
        namer = KNeighborsClassifier(_NEIGHBOURS).fit(points[~held], truth[~held])
        scores.append(namer.score(points[held], truth[held]))
    return max(scores)


def _with_mean(rows: dict[str, list[float]]) -> list[list[object]]:
    rows = rows | {"mean": np.mean(list(rows.values()), axis=0).tolist()}
    return [[name, *(f"{figure:.3f}" for figure in row)] for name, row in rows.items()]


def _same_retailers(network: family.Network, photos: list[Listed], forms: list[list[Form]]) -> None:
    rows = []
    for name in OWN_SETS:
        own = [n for n, photo in enumerate(photos) if photo.set == name and _is_held_out(photo)]
        evidence, patterns = evidence_of(network, [forms[n][AS_IT_IS] for n in own])
        right = family_probabilities(evidence).argmax(axis=1) == _truth([photos[n] for n in own])
        rows.append((name, len(own), float(right.mean())))
        if name == "hm":
            truth = np.array([windows.PATTERN_OF.get(photos[n].pattern, "") for n in own])
            found = np.array(patterns)
            table = confusion_matrix(truth[truth != ""], found[truth != ""], labels=PATTERNS)
    show(["Other styles of", "photos", "right"], rows)
    show(
        ["H&M's pattern", *PATTERNS],
        ([name, *row] for name, row in zip(PATTERNS, table, strict=True)),
    )


def report(
    networks: dict[str, family.Network],
    photos: list[Listed],
    forms: list[list[Form]],
    colours: NDArray[np.float64],
) -> None:
    """Print the tables. `forms` and the peers' `colours` have a row for each of `photos`."""
    alone, worded = {}, {}
    for retailer in RETAILERS:
        held = np.array([photo.retailer == retailer for photo in photos])
        own, their_forms = ([rows[n] for n in np.flatnonzero(held)] for rows in (photos, forms))
        peer = _best_peer(colours, _truth(photos), held)
        alone[retailer] = [peer, *_photo_alone(networks[retailer], own, their_forms)]
        evidence, _ = evidence_of(networks[retailer], [form[AS_IT_IS] for form in their_forms])
        worded[retailer] = labels.with_words(evidence, _truth(own), [photo.colour for photo in own])
    right = ["best peer", "dyelot", "its confidence", "surest 60%", "their confidence"]
    changes = ["saved again: changed", "clutter: changed", "clutter: foreign colour"]
    show(["Left out", *right, *changes], _with_mean(alone))
    show(["Left out", *labels.COLUMNS], _with_mean(worded))
    _same_retailers(networks[SAME_RETAILERS], photos, forms)


def main(data: Path, scratch: Path) -> None:
    """Judge on every labelled photo but those of `shop`, whose levels were stretched."""
    everything = listed_photos(data)
    photos = [photo for photo in everything if photo.family and photo.set != "shop"]
    _shared.update(windows=windows.gather(everything), photos=everything)
    folds = [SAME_RETAILERS, *RETAILERS]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        networks = dict(zip(folds, pool.map(_fit_fold, folds), strict=True))
        forms = list(pool.map(forms_of, photos, range(len(photos)), chunksize=64))
        paths = [str(photo.path) for photo in photos]
        colours = np.array(list(pool.map(peers.main_colours, paths, chunksize=64)))
    report(networks, photos, forms, colours)
