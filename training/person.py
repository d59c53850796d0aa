"""Fit the person network: `python -m training.person DATA`. Needs PyTorch, and ten minutes."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from dyelot.colour.spaces import image_to_lab
from dyelot.images.sample import sample_photo
from dyelot.masks import network
from dyelot.masks.find import separate
from dyelot.masks.people import MARGIN
from dyelot.masks.regions import bounds, steepness
from training import scenes
from training.studio import studio_labels

TARGET = Path(__file__).parents[1] / "src/dyelot/masks/person.npz"
SCENES, STEPS, BATCH = 16_000, 9_000, 48
Example = tuple[NDArray[np.float16], NDArray[np.uint8], bool]


def example(photo: Path | bytes, truth: Image.Image | str, person: bool = False) -> Example | None:
    """See a photo as the product does. `truth` is its classes, or else its category."""
    lab = image_to_lab(sample_photo(photo).smooth)
    found = separate(lab, steepness(lab))
    mask = found.mask if found else np.ones(lab.shape[1:], np.bool_)
    if not isinstance(truth, str):
        classes = np.asarray(truth.resize(mask.shape[::-1], Image.Resampling.NEAREST))
    elif found and (derived := studio_labels(lab, mask, truth)):
        classes, person = derived
    else:
        return None
    box = bounds(mask, margin=MARGIN)
    size = network.WIDTH, network.HEIGHT
    small = Image.fromarray(classes[box]).resize(size, Image.Resampling.NEAREST)
    picture = network.network_input(lab, mask, box, known=found is not None)
    return picture.astype(np.float16), np.asarray(small), person


def examples(data: Path, rng: np.random.Generator) -> Iterator[Example | None]:
    """Yield real studio photos, then made-up scenes. No photo of `hm` or `myntra` is among them."""
    for row in scenes.labelled(data / "photos/myntra-extra"):
        yield from [example(data / "photos/myntra-extra" / row["image"], row["category"])] * 4
    styles = {Path(row["image"]).stem[:7] for row in scenes.labelled(data / "photos/hm")}
    flat = [row for row in scenes.labelled(data / "shop") if row["article_id"][:7] not in styles]
    warm = [row for row in flat if row["family"] in ("beige", "brown", "orange", "pink")]
    for row in warm + flat[::8]:
        yield example(data / "shop" / row["image"], "flat")
    people = [
        (photo.reduce(2), parse.resize(photo.reduce(2).size, Image.Resampling.NEAREST))
        for photo, parse in scenes.street_photos(data, held_out=False)
    ]
    cutouts = [
        Image.open(path).reduce(2)
        for path in sorted((data / "photos/cutouts/images").iterdir())[::2]
    ]
    for _ in range(SCENES):
        kind, (street, parse) = rng.random(), people[rng.integers(len(people))]
        size = (int(rng.uniform(130, 200)), 200)
        if kind < 0.68:
            scene = scenes.posed(street, parse, rng, studio=kind < 0.42)
        elif kind < 0.76:
            scene = scenes.drawn_person(rng)
        else:
            cutout = (
                cutouts[rng.integers(len(cutouts))] if kind < 0.88 else scenes.drawn_product(rng)
            )
            left = int(rng.choice([0, street.width * 3 // 4]))
            wall = street.resize(size, box=(left, 0, left + street.width // 4, street.height))
            scene = scenes.laid_out(cutout, wall if kind < 0.8 else scenes.backdrop(size, rng), rng)
        yield example(scenes.as_jpeg(scene[0], int(rng.integers(70, 96))), *scene[1:])


class Network(nn.Module):
    """The twin of `dyelot.masks.network`, with batch normalisation that `export` folds away."""

    def __init__(self) -> None:
        super().__init__()
        shapes = {  # channels in and out, kernel, stride
            "down1": (4, 16, 3, 2), "down2": (16, 32, 3, 2), "down3": (32, 32, 3, 2),
            "mix": (32, 32, 3, 1), "down4": (32, 32, 3, 2), "whole": (384, 64, 1, 1),
            "context": (64, 32, 1, 1), "up3": (32, 32, 3, 1), "up2": (32, 32, 3, 1),
            "narrow": (32, 16, 1, 1), "up1": (16, 16, 3, 1),
        }  # fmt: skip
        self.layers = nn.ModuleDict(
            {
                name: nn.Sequential(
                    nn.Conv2d(a, b, k, stride, k // 2, bias=False), nn.BatchNorm2d(b), nn.ReLU(True)
                )
                for name, (a, b, k, stride) in shapes.items()
            }
        )
        self.person, self.rules = nn.Conv2d(64, 1, 1), nn.Conv2d(16, 16, 1)

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Return the rules of each coarse cell, and the logit that there is a person."""
        layer = self.layers
        fine = layer["down1"](picture)
        middle = layer["down2"](fine)
        coarse = layer["mix"](layer["down3"](middle))
        whole = layer["whole"](layer["down4"](coarse).permute(0, 2, 3, 1).reshape(-1, 384, 1, 1))
        coarse = layer["up3"](coarse + layer["context"](whole))
        middle = layer["up2"](functional.interpolate(coarse, scale_factor=2) + middle)
        fine = layer["up1"](functional.interpolate(layer["narrow"](middle), scale_factor=2) + fine)
        return self.rules(fine), self.person(whole).flatten()

    def export(self) -> dict[str, NDArray[np.float16]]:
        """Return each layer as a matrix over (row, column, channel), and a bias."""
        plain = {"person": self.person, "rules": self.rules}
        for name, (convolution, normalisation, _) in self.layers.items():
            plain[name] = nn.utils.fuse_conv_bn_eval(convolution, normalisation)
        arrays = {}
        for name, layer in plain.items():
            arrays[name] = layer.weight.permute(2, 3, 1, 0).flatten(0, 2)
            arrays[f"{name}_bias"] = layer.bias
        return {
            name: values.detach().contiguous().half().numpy() for name, values in arrays.items()
        }


def fit(pictures: Tensor, classes: Tensor, persons: Tensor) -> Network:
    """Train with mirroring and small changes of light, on one pixel of each cell a step."""
    model = Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 8e-3, total_steps=STEPS, pct_start=0.1
    )
    for step in range(STEPS):
        chosen = torch.randint(len(pictures), (BATCH,))
        picture, truth = pictures[chosen].float(), classes[chosen]
        if step % 2:
            picture, truth = picture.flip(2), truth.flip(2)
        gain, shift = 1 + 0.1 * torch.randn(BATCH, 1, 1, 3), 0.1 * torch.randn(BATCH, 1, 1, 3)
        picture[..., :3] = picture[..., :3] * gain + shift
        rules, person = model(picture.permute(0, 3, 1, 2))
        y, x = step // 2 % 2, step // 4 % 2
        colour = functional.pad(picture[:, y::2, x::2, :3], (0, 1), value=1.0)
        scores = (rules.permute(0, 2, 3, 1).unflatten(3, (4, 4)) * colour[..., None, :]).sum(4)
        loss = functional.cross_entropy(
            scores.permute(0, 3, 1, 2).contiguous(),
            truth[:, y::2, x::2].long(),
            ignore_index=scenes.UNKNOWN,
        )
        loss += 0.3 * functional.binary_cross_entropy_with_logits(person, persons[chosen].float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return model.eval()


def main(data: Path) -> None:
    """Make the examples, fit, and write the weights into the package."""
    torch.manual_seed(0)
    made = filter(None, examples(data, np.random.default_rng(0)))
    model = fit(*(torch.from_numpy(np.array(column)) for column in zip(*made, strict=True)))
    np.savez_compressed(TARGET, **model.export())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
