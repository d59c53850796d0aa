"""`SpectralModel`: spectral reduction on plain arrays, with scikit-learn's habits."""

import json
import os
import zipfile
from typing import IO, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.errors import InputError
from dyelot.numeric.clustering import Floats
from dyelot.settings import ReductionSettings, SpectralMethod
from dyelot.spectra.codebook import Codebook, Codes, decode
from dyelot.spectra.colorimetry import Singles, has_colour, interpolation, standard_light, weights
from dyelot.spectra.encode import Search
from dyelot.spectra.grids import in_nanometres
from dyelot.spectra.loss import COLOUR_WEIGHT
from dyelot.spectra.methods import METHODS, fit_codebook
from dyelot.spectra.scores import Scores, bridged, score

File = str | os.PathLike[str] | IO[bytes]

_FORMAT = 1
_CHUNK_VALUES = 1 << 19  # encoded at once: few enough to stay in the cache
_BRIGHTEST = 3.0  # no mean reflectance factor is this high, fluorescent or not


class SpectralModel:
    """Reduce reflectance spectra to a cluster and a few coefficients each.

    Spectra are arrays of shape (n, bands) of reflectance factors, where 1 is 100%. NaN marks a
    band that was not measured. `wavelengths`, here or in `fit`, are in nanometres.

    Give at most one size: `components` (3 by default), a share of `variance` (not for `local`), or
    `max_delta_e`, the largest CIEDE2000 difference to allow. Unless `clusters` is given, it is
    chosen on held-out rows. Fitting is deterministic.

    After `fit`: `wavelengths_`, `n_features_in_`, `n_components_`, `n_clusters_`, and `held_out_`,
    the mean `rmse`, `gfc` and `delta_e` on rows that a trial fit had not seen.
    """

    def __init__(
        self,
        method: SpectralMethod = "local",
        *,
        components: int | None = None,
        variance: float | None = None,
        max_delta_e: float | None = None,
        clusters: int | None = None,
        wavelengths: ArrayLike | None = None,
        illuminant: str = "D65",
        observer: int = 2,
    ) -> None:
        self.method, self.clusters, self.wavelengths = method, clusters, wavelengths
        self.components, self.variance, self.max_delta_e = components, variance, max_delta_e
        self.illuminant, self.observer = illuminant, observer

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {
            name: getattr(self, name) for name in (*ReductionSettings.model_fields, "wavelengths")
        }

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments."""
        for name, value in params.items():
            if name not in self.get_params():
                raise InputError(f"SpectralModel has no parameter {name!r}")
            setattr(self, name, value)
        return self

    def fit(self, X: ArrayLike, y: object = None, *, wavelengths: ArrayLike | None = None) -> Self:
        """Fit to a seeded sample of at most 5,000 spectra. `y` is ignored."""
        settings, grid = self._settings(), self.wavelengths if wavelengths is None else wavelengths
        standard_light(settings.illuminant)
        if grid is None:
            raise InputError("give the bands' wavelengths: fit(X, wavelengths=range(400, 701, 10))")
        grid = in_nanometres(grid)
        spectra = _checked(X, len(grid))
        if not len(spectra):
            raise InputError("there are no spectra to fit")
        used = np.flatnonzero(~np.isnan(spectra).all(axis=0))
        used = used[np.argsort(grid[used])]
        if len(used) < 3:
            raise InputError(
                f"a spectrum needs three bands with a value, and these have {len(used)}"
            )
        book, held = fit_codebook(
            bridged(spectra.take(used, axis=1), grid[used]), grid[used], settings
        )
        means = {name: float(getattr(held, name).mean()) for name in Scores._fields[:3] if held}
        return self._adopt(grid, book, means)

    def encode(self, X: ArrayLike) -> Codes:
        """Return (`cluster`, `coefficients`): uint8 of shape (n,), float32 of (n, components)."""
        spectra = bridged(self._measured(X), self.codebook_.wavelengths)
        rows = max(_CHUNK_VALUES // spectra.shape[1], 1024)
        parts = [self._encode(spectra[i : i + rows]) for i in range(0, len(spectra), rows)]
        none = Codes(np.empty(0, np.uint8), np.empty((0, self.n_components_), np.float32))
        return Codes(*map(np.concatenate, zip(none, *parts, strict=True)))

    def decode(self, cluster: ArrayLike | Codes, coefficients: ArrayLike | None = None) -> Singles:
        """Return the spectra of what `encode` gave, whole or as its two parts."""
        restored = decode(self._book(), self._codes(cluster, coefficients))
        if self._used is None:
            return restored
        whole = np.full((len(restored), self.n_features_in_), np.nan, np.float32)
        whole[:, self._used] = restored
        return whole

    def errors(self, X: ArrayLike, codes: Codes | None = None) -> Scores:
        """Return each spectrum's `rmse`, `gfc` and `delta_e` after a round trip, and its `lab`."""
        return self._score(self._measured(X), self.encode(X) if codes is None else codes)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return minus the mean RMSE, so that more is better."""
        return -float(self.errors(X).rmse.mean())

    def transform(self, X: ArrayLike) -> Singles:
        """Encode as one array: the cluster in the first column, then the coefficients."""
        return np.column_stack(self.encode(X))

    def fit_transform(self, X: ArrayLike, y: object = None, **fitting: Any) -> Singles:
        """Fit, then transform."""
        return self.fit(X, **fitting).transform(X)

    def inverse_transform(self, X: ArrayLike) -> Singles:
        """Decode what `transform` gave."""
        codes = np.atleast_2d(X)
        return self.decode(codes[:, 0], codes[:, 1:])

    def on_grid(self, wavelengths: ArrayLike) -> Self:
        """Return this model for other bands within its range, by interpolating its curves."""
        book, grid = self._book(), in_nanometres(wavelengths)
        low, high = book.wavelengths[[0, -1]]
        if grid.min() < low - 1 or grid.max() > high + 1:
            raise InputError(
                f"the model covers {low:g}-{high:g} nm, and these spectra "
                f"{grid.min():g}-{grid.max():g} nm"
            )
        matrix = interpolation(book.wavelengths, np.sort(grid)).T.astype(np.float32)
        centres = book.centres @ matrix if self.method == "sc-pca" else book.centres
        moved = book._replace(
            wavelengths=np.sort(grid), curves=book.curves @ matrix, centres=centres
        )
        return (
            type(self)(**self.get_params())
            .set_params(wavelengths=grid)
            ._adopt(grid, moved, self.held_out_)
        )

    def save(self, file: File) -> None:
        """Write the model as a NumPy `.npz` of plain numbers, under exactly the name given."""
        book = self._book()
        if isinstance(file, str | os.PathLike):
            with open(file, "wb") as opened:
                return self.save(opened)
        about = {
            "format": _FORMAT,
            "settings": self._settings().model_dump(),
            "held_out": self.held_out_,
        }
        return np.savez(file, about=json.dumps(about), grid=self.wavelengths_, **book._asdict())

    @classmethod
    def load(cls, file: File) -> Self:
        """Read what `save` wrote. Nothing is unpickled."""
        try:
            with np.load(file, allow_pickle=False) as stored:
                about, grid = json.loads(stored["about"].item()), stored["grid"]
                book = Codebook(*(stored[name] for name in Codebook._fields))
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{file} is not a saved SpectralModel") from None
        if about["format"] > _FORMAT:
            raise InputError(f"{file} was saved by a newer dyelot. Upgrade this one.")
        model = cls(**about["settings"], wavelengths=grid)
        return model._adopt(grid, book._replace(curved=bool(book.curved)), about["held_out"])

    def __repr__(self) -> str:
        given = self._settings().model_dump(exclude_defaults=True)
        return f"SpectralModel({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags  # its caller has it

        return Tags(
            None, TargetTags(False), TransformerTags(), input_tags=InputTags(allow_nan=True)
        )

    def _settings(self) -> ReductionSettings:
        return ReductionSettings.parse(
            {name: getattr(self, name) for name in ReductionSettings.model_fields}
        )

    def _adopt(self, grid: Floats, book: Codebook, held_out: dict[str, float]) -> Self:
        self.codebook_, self.wavelengths_, self.held_out_ = book, grid, held_out
        self.n_features_in_, self.n_clusters_ = len(grid), len(book.curves)
        self.n_components_, self._method = book.components, self.method
        order = np.argsort(grid)
        used = order[np.searchsorted(grid[order], book.wavelengths)]
        self._used = None if np.array_equal(used, np.arange(len(grid))) else used
        return self

    def _book(self) -> Codebook:
        if not hasattr(self, "codebook_"):
            raise InputError("this SpectralModel is not fitted yet: call fit first")
        return self.codebook_

    def _measured(self, X: ArrayLike) -> Singles:
        self._book()
        spectra = _checked(X, self.n_features_in_)
        return (
            spectra
            if self._used is None
            else _checked(spectra.take(self._used, axis=1), len(self._used))
        )

    def _codes(self, cluster: Any, coefficients: ArrayLike | None) -> Codes:
        cluster, values = cluster if coefficients is None else (cluster, coefficients)
        cluster, values = np.ravel(cluster), np.atleast_2d(np.asarray(values, np.float32))
        if values.shape != (len(cluster), self.n_components_):
            raise InputError(
                f"coefficients have shape (n, {self.n_components_}), not {values.shape}"
            )
        if not np.isin(cluster, np.arange(self.n_clusters_)).all():
            raise InputError(f"this model's clusters run from 0 to {self.n_clusters_ - 1}")
        return Codes(cluster.astype(np.uint8), values)

    def _score(self, spectra: Singles, codes: Codes) -> Scores:
        book = self.codebook_
        return score(spectra, decode(book, codes), book.wavelengths, self.illuminant, self.observer)

    def _encode(self, spectra: Singles) -> Codes:
        book = self.codebook_
        codes = METHODS[self._method].encode(book, spectra)
        if self.max_delta_e and book.curved and has_colour(book.wavelengths):
            # Rows over the limit trade some of their shape for the colour under this one light.
            light = weights(book.wavelengths, self.illuminant, self.observer).T.astype(
                np.float32, "C"
            )
            for insistence in (3, 10, 100):
                over = np.flatnonzero(self._score(spectra, codes).delta_e > self.max_delta_e)
                if not len(over):
                    break
                again = Search(spectra[over], light, insistence * COLOUR_WEIGHT).encode(book)
                codes.cluster[over], codes.coefficients[over] = again
        return codes


def _checked(X: ArrayLike, bands: int) -> Singles:
    try:
        spectra: NDArray[np.float32] = np.require(np.atleast_2d(X), np.float32, ["C", "W"])
    except (TypeError, ValueError):
        raise InputError("spectra must be an array of numbers") from None
    if spectra.ndim != 2 or spectra.shape[1] != bands:
        raise InputError(f"spectra must have shape (n, {bands}), not {spectra.shape}")
    if not np.isfinite(spectra.sum()):
        if np.isinf(spectra).any():
            raise InputError("spectra must not hold infinities")
        if (empty := np.isnan(spectra).all(axis=1)).any():
            raise InputError(f"row {empty.argmax()} has no measured band")
    if len(spectra) > 0 and np.nanmean(spectra[:: len(spectra) // 256 + 1]) > _BRIGHTEST:
        raise InputError("these look like percent or counts. Give factors, where 1 is 100%.")
    return spectra
