"""Fit the family network, `dyelot.photos.palettes.classifier`.

It is three small networks that judge a window in unlike ways, and whose log odds are averaged.
None gains from being larger or from longer training, but together they beat each alone. A fourth
tells the pattern.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from dyelot.colour.naming.vocabulary import FAMILIES, PATTERNS
from dyelot.photos.palettes.window import (
    CENTRE_L,
    CHANNELS,
    COVERAGE,
    GRADIENT,
    SCALE_AB,
    SCALE_L,
    SIDE,
    A,
    B,
    L,
)
from training import layers
from training.dyeing import Rng
from training.layers import block
from training.windows import NONE, TEXTBOOK, WOVEN, Windows

STEPS, PATTERN_STEPS, BATCH, RATE = 2000, 6000, 128, 6e-3
_SOURCE_POWER = 0.4  # a source is drawn by its size to this power
# Sizes taken in place of the true ones. `shop`'s levels were stretched, so `hm` stands for H&M.
_SIZES = {TEXTBOOK: 1000, "shop": 4000, "hm": 16_000}
_WOVEN_SHARE = 0.3  # of the photos that teach patterns
_WRONG_LABEL = 0.02  # the chance of a label whatever the photo shows, so that errors pull little
_FORM_CHANCES = (0.5, 0.25, 0.25)
_AS_LIT = 70  # photos of a batch that keep their own light, so that known studios stay known

_CELLS = SIDE // 2  # the family is judged by cells of two by two
_LOOKS = 7  # numbers that describe a cell
_FEATURES = 16  # that are kept, for a shop's own model
_AROUND = 0.02  # what a cell outside the product counts for


def _described(colours: Tensor) -> Tensor:
    """From L, a, b and texture, add hue and squeeze chroma: pale tints decide many families."""
    opponents = colours[:, A : B + 1]
    chroma = (opponents.square().sum(1, keepdim=True) + 1e-4).sqrt()
    squeezed, hue = 2 * opponents / (1 + 0.9 * chroma), 2 * opponents / (chroma + 0.2)
    return torch.cat(
        [colours[:, :A], squeezed, hue, (chroma + 0.05).log() + 1, colours[:, B + 1 :]], 1
    )


class View:
    """What the three are given of some windows."""

    def __init__(self, window: Tensor) -> None:
        area = window[:, COVERAGE : COVERAGE + 1] + _AROUND
        looks = torch.cat([window[:, : B + 1], window[:, GRADIENT : GRADIENT + 1]], 1)
        self.area = functional.avg_pool2d(area, 2)
        self.colours = functional.avg_pool2d(looks * area, 2) / self.area
        self.cells = _described(self.colours)
        self.shown = torch.cat([self.cells * self.area, self.area], 1)
        self.log_weight = 2 * self.area.log()
        self.backdrop = self._backdrop(window[:, : COVERAGE + 1, ::2, ::2])

    @staticmethod
    def _backdrop(cells: Tensor) -> Tensor:
        """Return how the light, dull cells round the product differ from white."""
        outside = (1 - cells[:, COVERAGE:]).square().square()
        dullness = -8 * cells[:, A : B + 1].square().sum(1, keepdim=True)
        off_white = cells[:, :COVERAGE] - torch.tensor([1.5, 0, 0])[:, None, None]
        weight = outside * (4 * off_white[:, :A] + dullness).exp()
        mean = (off_white * weight).sum((2, 3)) / (weight.sum((2, 3)) + 0.3)
        return (mean * torch.tensor([3.0, 6, 6])).clamp(-3, 3)


def _pooled(values: Tensor, log_weights: Tensor) -> Tensor:
    """Average cells' values by each of several weightings. Returns (photos, weightings, values)."""
    return log_weights.flatten(2).softmax(2) @ values.flatten(2).transpose(1, 2)


def _head(inputs: int, width: int) -> nn.Sequential:
    hidden = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1)
    return nn.Sequential(*hidden, nn.Linear(width, _FEATURES), nn.Tanh())


class Tones(nn.Module):
    """Judges by nine colours of the product: its mean, its dark and light, its commonest, ..."""

    def __init__(self) -> None:
        super().__init__()
        self.head = _head(9 * _LOOKS + 6, 128)
        self.odds = nn.Linear(_FEATURES, len(FAMILIES))
        down = torch.linspace(-1, 1, _CELLS)[:, None].expand(_CELLS, _CELLS)
        self.places = torch.stack(
            [0 * down, -3 * (down**2 + down.T**2), -3 * down]
        )  # all, middle, top

    def _tones(self, view: View) -> tuple[Tensor, Tensor]:
        lab = view.colours[:, : B + 1]
        by_place = _pooled(view.colours, view.log_weight + self.places)
        apart = lab - by_place[:, 0, : B + 1, None, None]
        spread = (_pooled(apart.square(), view.log_weight)[:, 0] + 1e-3).sqrt()
        light = apart[:, :A] / spread[:, :A, None, None]
        chroma = (lab[:, A:].square().sum(1, keepdim=True) + 1e-3).sqrt()
        bands = -2 * (light - torch.tensor([-1.3, 0, 1.3])[:, None, None]).square()
        by_look = _pooled(
            view.colours, view.log_weight + torch.cat([bands, 4 * chroma, -6 * chroma], 1)
        )
        commonest = by_place[:, :1]
        for _ in range(2):  # mean shift
            off = (lab - commonest[:, 0, : B + 1, None, None]).square()
            nearness = -(off * torch.tensor([4.0, 8, 8])[:, None, None]).sum(1, keepdim=True)
            commonest = _pooled(view.colours, view.log_weight + nearness)
        return torch.cat([by_place, by_look, commonest], 1).transpose(1, 2), spread

    def features(self, view: View) -> Tensor:
        """Return the numbers from which it judges."""
        with torch.autocast("cpu", enabled=False):
            tones, spread = self._tones(view)
            inputs = torch.cat([_described(tones).flatten(1), 3 * spread, view.backdrop], 1)
        if self.training:
            inputs = inputs + 0.1 * torch.randn_like(inputs)
        return self.head(inputs)

    def forward(self, view: View) -> Tensor:
        """Return each family's log odds."""
        return 3 * self.odds(self.features(view))


class Ballot(nn.Module):
    """Lets each cell vote, in the light of the whole, and weighs it by its look and its place."""

    def __init__(self) -> None:
        super().__init__()
        self.prediction = block(_LOOKS, 32, 1)
        self.whole = nn.Sequential(
            nn.Linear(32 + 3, 48), nn.ReLU(), nn.Dropout(0.1), nn.Linear(48, 48)
        )
        self.own = nn.Conv2d(32, 48, 1)
        self.vote = nn.Conv2d(48, len(FAMILIES) + 1, 1)
        self.place = nn.Sequential(
            block(_LOOKS + 1, 16, 2, 2), block(16, 16, stride=2), nn.Conv2d(16, 1, 3, padding=1)
        )

    def forward(self, view: View) -> Tensor:
        """Return each family's log odds."""
        look = self.prediction(view.cells)
        whole = self.whole(torch.cat([_pooled(look, view.log_weight)[:, 0], view.backdrop], 1))
        said = self.vote(functional.relu(self.own(look) + whole[..., None, None])).float()
        place = functional.interpolate(self.place(view.shown), scale_factor=4)
        votes = (2 * said[:, :-1]).clamp(-30, 30).exp()  # a softmax over channels is slow in ONNX
        weight = said[:, -1:] + place + view.log_weight
        return (_pooled(votes / votes.sum(1, keepdim=True), weight)[:, 0].float() + 1e-4).log()


class Gaze(nn.Module):
    """Finds by shape where to look, as at a shoe's upper and not its sole, and judges that."""

    def __init__(self) -> None:
        super().__init__()
        self.prediction = nn.Sequential(block(_LOOKS, 32, 1), block(32, 32, 1))
        self.shape = nn.Sequential(
            block(_LOOKS + 1, 16, 2, 2), block(16, 32, stride=2), block(32, 32)
        )
        self.whole = nn.Conv2d(32, 32, 1)
        self.wanted, self.offered = nn.Conv2d(32, 16, 1), nn.Conv2d(32, 16, 1)
        self.gazes = nn.Conv2d(16, 2, 1)
        self.head = _head(2 * 32 + 3, 96)
        self.odds = nn.Linear(_FEATURES, len(FAMILIES))

    def forward(self, view: View) -> Tensor:
        """Return each family's log odds."""
        look, shape = self.prediction(view.cells), self.shape(view.shown)
        wanted = self.wanted(shape + self.whole(functional.adaptive_avg_pool2d(shape, 1)))
        match = functional.interpolate(wanted, scale_factor=4) + self.offered(look)
        seen = _pooled(look, self.gazes(functional.relu(match)).float() + view.log_weight)
        return 3 * self.odds(self.head(torch.cat([seen.flatten(1), view.backdrop], 1)))


class Pattern(nn.Module):
    """A plain convolutional network."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            block(CHANNELS, 16, stride=2), block(16, 32, stride=2), block(32, 32),
            block(32, 64, stride=2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.1),
        )  # fmt: skip
        self.odds = nn.Linear(64, len(PATTERNS))

    def forward(self, window: Tensor) -> Tensor:
        """Return each pattern's log odds."""
        return self.odds(self.trunk(window * window[:, COVERAGE : COVERAGE + 1]))


class Network(nn.Module):
    """All four, as they ship."""

    def __init__(self, judges: list[nn.Module], pattern: Pattern) -> None:
        super().__init__()
        self.tones, self.ballot, self.gaze = judges
        self.pattern = pattern

    def forward(self, window: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the families' log odds, the features that are kept, and the patterns' log odds."""
        view = View(window)
        features = self.tones.features(view)
        odds = 3 * self.tones.odds(features) + self.ballot(view) + self.gaze(view)
        return odds / 3, features, self.pattern(window)


def _relight(windows: Tensor) -> None:
    """Give windows, channels last, the exposure, contrast and cast of other studios."""

    def drawn(spread: float) -> Tensor:
        return spread * torch.randn(len(windows), 1, 1)

    light = ((windows[..., L] * SCALE_L + CENTRE_L) / 100).clamp(min=1e-3)
    floor = drawn(0.015)
    light = ((floor + (1 - floor) * light ** drawn(0.08).exp()) * (1 + drawn(0.025))).clamp(0, 1)
    windows[..., L] = (100 * light - CENTRE_L) / SCALE_L
    saturation = drawn(0.1).exp()
    for channel in (A, B):
        cast = drawn(0.7 / SCALE_AB) * (light + 0.16)
        windows[..., channel] = windows[..., channel] * saturation + cast
    windows[..., GRADIENT:] *= drawn(0.15).exp()[..., None]


def _fit(
    model: nn.Module,
    windows: Windows,
    labels: NDArray[np.intp],
    weights: NDArray[np.float64],
    steps: int,
    rng: Rng,
) -> None:
    batches = iter(rng.choice(len(labels), (steps, BATCH), p=weights / weights.sum()))

    def loss_of() -> Tensor:
        chosen = next(batches)
        forms = rng.choice(len(_FORM_CHANCES), BATCH, p=_FORM_CHANCES)
        batch = torch.from_numpy(windows.pictures[chosen, forms]).float()
        _relight(batch[_AS_LIT:])
        batch = (batch.flip(2) if rng.random() < 0.5 else batch).permute(0, 3, 1, 2)
        given = batch if isinstance(model, Pattern) else View(batch)
        with torch.autocast("cpu", torch.bfloat16):
            odds = model(given)
        right = odds.float().softmax(1)[torch.arange(BATCH), torch.from_numpy(labels[chosen])]
        return -(right + _WRONG_LABEL / odds.shape[1]).log().mean()

    layers.train(model, loss_of, steps=steps, rate=RATE)


def fit_judges(windows: Windows, chosen: NDArray[np.bool_]) -> list[nn.Module]:
    """Fit the three to the chosen photos."""
    torch.manual_seed(0)
    rng, chosen = np.random.default_rng(0), chosen & (windows.families != NONE)
    weights = np.zeros(len(chosen))
    for source in np.unique(windows.sources[chosen]):
        own = chosen & (windows.sources == source)
        size = _SIZES.get(source, own.sum())
        weights[own] = size**_SOURCE_POWER / own.sum()
    judges: list[nn.Module] = [Tones(), Ballot(), Gaze()]
    for judge in judges:
        _fit(judge, windows, windows.families, weights, STEPS, rng)
    return judges


def fit_pattern(windows: Windows, chosen: NDArray[np.bool_]) -> Pattern:
    """Fit the pattern's network to the chosen photos."""
    torch.manual_seed(0)
    chosen = chosen & (windows.patterns != NONE)
    woven, real = (
        chosen & (windows.sources == WOVEN),
        chosen & ~np.isin(windows.sources, (WOVEN, TEXTBOOK)),
    )
    weights = _WOVEN_SHARE * woven / woven.sum() + (1 - _WOVEN_SHARE) * real / real.sum()
    pattern = Pattern()
    _fit(pattern, windows, windows.patterns, weights, PATTERN_STEPS, np.random.default_rng(0))
    return pattern


def export(network: Network, target: Path) -> None:
    """Write the network into the package."""
    example = torch.zeros(1, CHANNELS, SIDE, SIDE)
    layers.export(network, example, ["odds", "features", "patterns"], target)
