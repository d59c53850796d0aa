"""Train the family network, `dyelot.photos.palettes.classifier`.

It is an ensemble of three small networks with different architectures, whose logits are averaged.
None improves with more parameters or longer training, but the ensemble beats each member. A fourth
network predicts the pattern.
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
from training.layers import conv_block
from training.windows import NONE, TEXTBOOK, WOVEN, Windows

STEPS, PATTERN_STEPS, BATCH, RATE = 2000, 6000, 128, 6e-3
_SOURCE_POWER = 0.4  # a source is sampled in proportion to its size to this power
# Sizes used in place of the true ones. The levels of `shop` were stretched, so `hm` represents H&M.
_SIZES = {TEXTBOOK: 1000, "shop": 4000, "hm": 16_000}
_WOVEN_SHARE = 0.3  # the share of synthetic photos in the pattern network's batches
_LABEL_NOISE = 0.02  # the assumed probability of a random label, which makes the loss robust
_FORM_PROBABILITIES = (0.5, 0.25, 0.25)
# Photos that keep their lighting, so that the network still learns known studios.
_UNAUGMENTED_PER_BATCH = 70

_CELLS = SIDE // 2  # the window is pooled 2x2 before the family is predicted
_CELL_FEATURES = 7
_FEATURES = 16  # the number of features that are stored for a shop's own model
_BACKGROUND_WEIGHT = 0.02  # the weight of a cell outside the product


def _colour_features(colours: Tensor) -> Tensor:
    """Expand L, a, b and texture into features with hue and compressed chroma.

    Compressing chroma emphasises pale tints, which decide many families.
    """
    opponents = colours[:, A : B + 1]
    chroma = (opponents.square().sum(1, keepdim=True) + 1e-4).sqrt()
    squeezed, hue = 2 * opponents / (1 + 0.9 * chroma), 2 * opponents / (chroma + 0.2)
    return torch.cat(
        [colours[:, :A], squeezed, hue, (chroma + 0.05).log() + 1, colours[:, B + 1 :]], 1
    )


class SharedInputs:
    """The features of a batch of windows that all three members of the ensemble take as input."""

    def __init__(self, window: Tensor) -> None:
        area = window[:, COVERAGE : COVERAGE + 1] + _BACKGROUND_WEIGHT
        colour_and_texture = torch.cat([window[:, : B + 1], window[:, GRADIENT : GRADIENT + 1]], 1)
        self.area = functional.avg_pool2d(area, 2)
        self.colours = functional.avg_pool2d(colour_and_texture * area, 2) / self.area
        self.cells = _colour_features(self.colours)
        self.weighted_cells = torch.cat([self.cells * self.area, self.area], 1)
        self.log_weight = 2 * self.area.log()
        self.backdrop = self._backdrop(window[:, : COVERAGE + 1, ::2, ::2])

    @staticmethod
    def _backdrop(cells: Tensor) -> Tensor:
        """Estimate the backdrop's offset from white, from light neutral cells off the product."""
        outside = (1 - cells[:, COVERAGE:]).square().square()
        dullness = -8 * cells[:, A : B + 1].square().sum(1, keepdim=True)
        off_white = cells[:, :COVERAGE] - torch.tensor([1.5, 0, 0])[:, None, None]
        weight = outside * (4 * off_white[:, :A] + dullness).exp()
        mean = (off_white * weight).sum((2, 3)) / (weight.sum((2, 3)) + 0.3)
        return (mean * torch.tensor([3.0, 6, 6])).clamp(-3, 3)


def _attention_pool(values: Tensor, log_weights: Tensor) -> Tensor:
    """Average cells with softmax weights, to the shape (photos, weightings, values)."""
    return log_weights.flatten(2).softmax(2) @ values.flatten(2).transpose(1, 2)


def _head(inputs: int, width: int) -> nn.Sequential:
    hidden = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1)
    return nn.Sequential(*hidden, nn.Linear(width, _FEATURES), nn.Tanh())


class ToneNetwork(nn.Module):
    """Predicts the family from nine summary colours, such as the mean, dark, light and mode."""

    def __init__(self) -> None:
        super().__init__()
        self.head = _head(9 * _CELL_FEATURES + 6, 128)
        self.logits = nn.Linear(_FEATURES, len(FAMILIES))
        down = torch.linspace(-1, 1, _CELLS)[:, None].expand(_CELLS, _CELLS)
        # Log weights for the whole product, its middle and its top.
        self.places = torch.stack([0 * down, -3 * (down**2 + down.T**2), -3 * down])

    def _tones(self, shared: SharedInputs) -> tuple[Tensor, Tensor]:
        """Return each photo's (nine summary colours, standard deviations of L, a and b)."""
        lab = shared.colours[:, : B + 1]
        by_place = _attention_pool(shared.colours, shared.log_weight + self.places)
        apart = lab - by_place[:, 0, : B + 1, None, None]
        spread = (_attention_pool(apart.square(), shared.log_weight)[:, 0] + 1e-3).sqrt()
        light = apart[:, :A] / spread[:, :A, None, None]
        chroma = (lab[:, A:].square().sum(1, keepdim=True) + 1e-3).sqrt()
        bands = -2 * (light - torch.tensor([-1.3, 0, 1.3])[:, None, None]).square()
        by_look = _attention_pool(
            shared.colours, shared.log_weight + torch.cat([bands, 4 * chroma, -6 * chroma], 1)
        )
        commonest = by_place[:, :1]
        for _ in range(2):  # mean shift
            off = (lab - commonest[:, 0, : B + 1, None, None]).square()
            nearness = -(off * torch.tensor([4.0, 8, 8])[:, None, None]).sum(1, keepdim=True)
            commonest = _attention_pool(shared.colours, shared.log_weight + nearness)
        return torch.cat([by_place, by_look, commonest], 1).transpose(1, 2), spread

    def features(self, shared: SharedInputs) -> Tensor:
        """Return the last hidden layer, from which the logits are computed."""
        with torch.autocast("cpu", enabled=False):
            tones, spread = self._tones(shared)
            inputs = torch.cat([_colour_features(tones).flatten(1), 3 * spread, shared.backdrop], 1)
        if self.training:
            inputs = inputs + 0.1 * torch.randn_like(inputs)
        return self.head(inputs)

    def forward(self, shared: SharedInputs) -> Tensor:
        """Return each colour family's logit."""
        return 3 * self.logits(self.features(shared))


class VotingNetwork(nn.Module):
    """Predicts the family by a vote of the cells, weighted by their colour and their position.

    Each cell's vote also depends on features of the whole product.
    """

    def __init__(self) -> None:
        super().__init__()
        self.cell_encoder = conv_block(_CELL_FEATURES, 32, 1)
        self.whole = nn.Sequential(
            nn.Linear(32 + 3, 48), nn.ReLU(), nn.Dropout(0.1), nn.Linear(48, 48)
        )
        self.own = nn.Conv2d(32, 48, 1)
        self.vote = nn.Conv2d(48, len(FAMILIES) + 1, 1)
        self.place = nn.Sequential(
            conv_block(_CELL_FEATURES + 1, 16, 2, 2),
            conv_block(16, 16, stride=2),
            nn.Conv2d(16, 1, 3, padding=1),
        )

    def forward(self, shared: SharedInputs) -> Tensor:
        """Return each colour family's logit."""
        encoded = self.cell_encoder(shared.cells)
        whole = self.whole(
            torch.cat([_attention_pool(encoded, shared.log_weight)[:, 0], shared.backdrop], 1)
        )
        cell_outputs = self.vote(
            functional.relu(self.own(encoded) + whole[..., None, None])
        ).float()
        place = functional.interpolate(self.place(shared.weighted_cells), scale_factor=4)
        # A softmax over channels is slow in ONNX.
        votes = (2 * cell_outputs[:, :-1]).clamp(-30, 30).exp()
        weight = cell_outputs[:, -1:] + place + shared.log_weight
        return (
            _attention_pool(votes / votes.sum(1, keepdim=True), weight)[:, 0].float() + 1e-4
        ).log()


class AttentionNetwork(nn.Module):
    """Predicts the family with attention guided by shape, say to a shoe's upper, not its sole."""

    def __init__(self) -> None:
        super().__init__()
        self.cell_encoder = nn.Sequential(conv_block(_CELL_FEATURES, 32, 1), conv_block(32, 32, 1))
        self.shape = nn.Sequential(
            conv_block(_CELL_FEATURES + 1, 16, 2, 2),
            conv_block(16, 32, stride=2),
            conv_block(32, 32),
        )
        self.whole = nn.Conv2d(32, 32, 1)
        self.wanted, self.offered = nn.Conv2d(32, 16, 1), nn.Conv2d(32, 16, 1)
        self.gazes = nn.Conv2d(16, 2, 1)
        self.head = _head(2 * 32 + 3, 96)
        self.logits = nn.Linear(_FEATURES, len(FAMILIES))

    def forward(self, shared: SharedInputs) -> Tensor:
        """Return each colour family's logit."""
        encoded, shape = self.cell_encoder(shared.cells), self.shape(shared.weighted_cells)
        wanted = self.wanted(shape + self.whole(functional.adaptive_avg_pool2d(shape, 1)))
        match = functional.interpolate(wanted, scale_factor=4) + self.offered(encoded)
        attended = _attention_pool(
            encoded, self.gazes(functional.relu(match)).float() + shared.log_weight
        )
        return 3 * self.logits(self.head(torch.cat([attended.flatten(1), shared.backdrop], 1)))


class Pattern(nn.Module):
    """A plain convolutional network that predicts the pattern."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            conv_block(CHANNELS, 16, stride=2), conv_block(16, 32, stride=2), conv_block(32, 32),
            conv_block(32, 64, stride=2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.1),
        )  # fmt: skip
        self.logits = nn.Linear(64, len(PATTERNS))

    def forward(self, window: Tensor) -> Tensor:
        """Return each pattern's logit."""
        return self.logits(self.trunk(window * window[:, COVERAGE : COVERAGE + 1]))


class Network(nn.Module):
    """The network that ships: the ensemble of three for the family, and the pattern network."""

    def __init__(self, members: list[nn.Module], pattern: Pattern) -> None:
        super().__init__()
        self.tones, self.ballot, self.gaze = members
        self.pattern = pattern

    def forward(self, window: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return (the families' logits, the features to store, the patterns' logits)."""
        shared = SharedInputs(window)
        features = self.tones.features(shared)
        logits = 3 * self.tones.logits(features) + self.ballot(shared) + self.gaze(shared)
        return logits / 3, features, self.pattern(window)


def _relight(windows: Tensor) -> None:
    """Randomly change the exposure, contrast and colour cast of channels-last windows, in place."""

    def noise(spread: float) -> Tensor:
        return spread * torch.randn(len(windows), 1, 1)

    light = ((windows[..., L] * SCALE_L + CENTRE_L) / 100).clamp(min=1e-3)
    floor = noise(0.015)
    light = ((floor + (1 - floor) * light ** noise(0.08).exp()) * (1 + noise(0.025))).clamp(0, 1)
    windows[..., L] = (100 * light - CENTRE_L) / SCALE_L
    saturation = noise(0.1).exp()
    for channel in (A, B):
        cast = noise(0.7 / SCALE_AB) * (light + 0.16)
        windows[..., channel] = windows[..., channel] * saturation + cast
    windows[..., GRADIENT:] *= noise(0.15).exp()[..., None]


def _fit(
    model: nn.Module,
    windows: Windows,
    labels: NDArray[np.intp],
    weights: NDArray[np.float64],
    steps: int,
    rng: Rng,
) -> None:
    """Train one network on windows sampled by `weights`, with a loss robust to wrong labels."""
    batches = iter(rng.choice(len(labels), (steps, BATCH), p=weights / weights.sum()))

    def next_loss() -> Tensor:
        chosen = next(batches)
        forms = rng.choice(len(_FORM_PROBABILITIES), BATCH, p=_FORM_PROBABILITIES)
        batch = torch.from_numpy(windows.pictures[chosen, forms]).float()
        _relight(batch[_UNAUGMENTED_PER_BATCH:])
        batch = (batch.flip(2) if rng.random() < 0.5 else batch).permute(0, 3, 1, 2)
        inputs = batch if isinstance(model, Pattern) else SharedInputs(batch)
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(inputs)
        label_probability = logits.float().softmax(1)[
            torch.arange(BATCH), torch.from_numpy(labels[chosen])
        ]
        return -(label_probability + _LABEL_NOISE / logits.shape[1]).log().mean()

    layers.train(model, next_loss, steps=steps, rate=RATE)


def fit_judges(windows: Windows, chosen: NDArray[np.bool_]) -> list[nn.Module]:
    """Train the three members of the family ensemble on the photos in the mask `chosen`."""
    torch.manual_seed(0)
    rng, chosen = np.random.default_rng(0), chosen & (windows.families != NONE)
    weights = np.zeros(len(chosen))
    for source in np.unique(windows.sources[chosen]):
        in_source = chosen & (windows.sources == source)
        size = _SIZES.get(source, in_source.sum())
        weights[in_source] = size**_SOURCE_POWER / in_source.sum()
    members: list[nn.Module] = [ToneNetwork(), VotingNetwork(), AttentionNetwork()]
    for member in members:
        _fit(member, windows, windows.families, weights, STEPS, rng)
    return members


def fit_pattern(windows: Windows, chosen: NDArray[np.bool_]) -> Pattern:
    """Train the pattern network on the photos in the mask `chosen`."""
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
    """Export the family network to the ONNX file `target`."""
    example = torch.zeros(1, CHANNELS, SIDE, SIDE)
    layers.export(network, example, ["odds", "features", "patterns"], target)
