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
from dyelot.spectral.spectra.codebook import Codebook, Codes, decode
from dyelot.spectral.spectra.colorimetry import Singles, interpolation, standard_light, weights
from dyelot.spectral.spectra.gauss_newton import Search
from dyelot.spectral.spectra.grids import FEWEST_BANDS, has_colour, in_nanometres
from dyelot.spectral.spectra.loss import COLOUR_WEIGHT
from dyelot.spectral.spectra.methods import METHODS, fit_codebook
from dyelot.spectral.spectra.scores import Scores, bridged, score

File = str | os.PathLike[str] | IO[bytes]

_FORMAT = 1
_CHUNK_VALUES = 1 << 19  # encoded at once: few enough to stay in the cache
_CHUNK_ROWS = 1024  # but at least this many spectra
_BRIGHTEST = 3.0  # no mean reflectance factor is this high, fluorescent or not
_SAMPLED = 256  # spectra whose mean is held to that
_REACH = 1  # nanometres by which another grid may pass the ends of a model's
_INSISTENCE = (3, 10, 100)  # times the usual weight of colour, tried in turn for `max_delta_e`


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
        self.method = method
        self.clusters = clusters
        self.wavelengths = wavelengths
        self.components = components
        self.variance = variance
        self.max_delta_e = max_delta_e
        self.illuminant = illuminant
        self.observer = observer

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
        settings = self._settings()
        standard_light(settings.illuminant)  # refuses an unknown one
        given = self.wavelengths if wavelengths is None else wavelengths
        if given is None:
            raise InputError("give the bands' wavelengths: fit(X, wavelengths=range(400, 701, 10))")
        grid = in_nanometres(given)
        spectra = _checked(X, len(grid))
        if not len(spectra):
            raise InputError("there are no spectra to fit")
        used = np.flatnonzero(~np.isnan(spectra).all(axis=0))
        used = used[np.argsort(grid[used])]
        if len(used) < FEWEST_BANDS:
            raise InputError(
                f"a spectrum needs three bands with a value, and these have {len(used)}"
            )
        filled = bridged(spectra.take(used, axis=1), grid[used])
        book, held_out = fit_codebook(filled, grid[used], settings)
        return self._adopt(grid, book, {} if held_out is None else _mean_errors(held_out))

    def encode(self, X: ArrayLike) -> Codes:
        """Return (`cluster`, `coefficients`): uint8 of shape (n,), float32 of (n, components)."""
        spectra = bridged(self._measured(X), self.codebook_.wavelengths)
        rows = max(_CHUNK_VALUES // spectra.shape[1], _CHUNK_ROWS)
        parts = [self._encode(spectra[i : i + rows]) for i in range(0, len(spectra), rows)]
        if not parts:
            return Codes(np.empty(0, np.uint8), np.empty((0, self.n_components_), np.float32))
        return Codes(
            np.concatenate([part.cluster for part in parts]),
            np.concatenate([part.coefficients for part in parts]),
        )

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
        book = self._book()
        grid = in_nanometres(wavelengths)
        low, high = book.wavelengths[[0, -1]]
        if grid.min() < low - _REACH or grid.max() > high + _REACH:
            raise InputError(
                f"the model covers {low:g}-{high:g} nm, and these spectra "
                f"{grid.min():g}-{grid.max():g} nm"
            )
        rising = np.sort(grid)
        matrix = interpolation(book.wavelengths, rising).T.astype(np.float32)
        centres = book.centres @ matrix if self.method == "sc-pca" else book.centres
        moved = book._replace(wavelengths=rising, curves=book.curves @ matrix, centres=centres)
        model = type(self)(**self.get_params()).set_params(wavelengths=grid)
        return model._adopt(grid, moved, self.held_out_)

    def save(self, file: File) -> None:
        """Write the model as a NumPy `.npz` of plain numbers, under exactly the name given."""
        book = self._book()
        if isinstance(file, str | os.PathLike):
            with open(file, "wb") as opened:
                self.save(opened)
            return
        about = {
            "format": _FORMAT,
            "settings": self._settings().model_dump(),
            "held_out": self.held_out_,
        }
        np.savez(file, about=json.dumps(about), grid=self.wavelengths_, **book._asdict())

    @classmethod
    def load(cls, file: File) -> Self:
        """Read what `save` wrote. Nothing is unpickled."""
        try:
            with np.load(file, allow_pickle=False) as stored:
                about = json.loads(stored["about"].item())
                grid = stored["grid"]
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
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True),
        )

    def _settings(self) -> ReductionSettings:
        return ReductionSettings.parse(
            {name: getattr(self, name) for name in ReductionSettings.model_fields}
        )

    def _adopt(self, grid: Floats, book: Codebook, held_out: dict[str, float]) -> Self:
        self.codebook_ = book
        self.wavelengths_ = grid
        self.held_out_ = held_out
        self.n_features_in_ = len(grid)
        self.n_clusters_ = len(book.curves)
        self.n_components_ = book.components
        self._method = self.method
        # The caller's column for each of the codebook's bands, or None if they are the same.
        order = np.argsort(grid)
        used = order[np.searchsorted(grid[order], book.wavelengths)]
        self._used = None if np.array_equal(used, np.arange(len(grid))) else used
        return self

    def _book(self) -> Codebook:
        if not hasattr(self, "codebook_"):
            raise InputError("this SpectralModel is not fitted yet: call fit first")
        return self.codebook_

    def _measured(self, X: ArrayLike) -> Singles:
        self._book()  # refuses a model that is not fitted
        spectra = _checked(X, self.n_features_in_)
        if self._used is None:
            return spectra
        return _checked(spectra.take(self._used, axis=1), len(self._used))

    def _codes(self, cluster: Any, coefficients: ArrayLike | None) -> Codes:
        if coefficients is None:
            cluster, coefficients = cluster
        cluster = np.ravel(cluster)
        values = np.atleast_2d(np.asarray(coefficients, np.float32))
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
            self._hold_within(self.max_delta_e, spectra, codes)
        return codes

    def _hold_within(self, limit: float, spectra: Singles, codes: Codes) -> None:
        """Recode rows over the limit in place, trading shape for colour under this one light."""
        book = self.codebook_
        light = weights(book.wavelengths, self.illuminant, self.observer)
        matrix = light.T.astype(np.float32, order="C")
        for insistence in _INSISTENCE:
            over = np.flatnonzero(self._score(spectra, codes).delta_e > limit)
            if not len(over):
                break
            again = Search(spectra[over], matrix, insistence * COLOUR_WEIGHT).encode(book)
            codes.cluster[over] = again.cluster
            codes.coefficients[over] = again.coefficients


def _mean_errors(scores: Scores) -> dict[str, float]:
    return {
        "rmse": float(scores.rmse.mean()),
        "gfc": float(scores.gfc.mean()),
        "delta_e": float(scores.delta_e.mean()),
    }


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
        empty = np.isnan(spectra).all(axis=1)
        if empty.any():
            raise InputError(f"row {empty.argmax()} has no measured band")
    some = spectra[:: len(spectra) // _SAMPLED + 1]
    if len(some) and np.nanmean(some) > _BRIGHTEST:
        raise InputError("these look like percent or counts. Give factors, where 1 is 100%.")
    return spectra
