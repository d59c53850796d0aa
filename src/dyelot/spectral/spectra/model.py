"""`SpectralModel`: compress reflectance spectra in NumPy arrays, as a scikit-learn estimator."""

import json
import os
import zipfile
from typing import IO, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dyelot.arguments import argument_error, as_path
from dyelot.errors import InputError
from dyelot.io.files import atomic_write
from dyelot.numeric.clustering import Floats
from dyelot.settings import ReductionSettings, SpectralMethod
from dyelot.spectral.spectra.codebook import Codebook, Codes, decode
from dyelot.spectral.spectra.colorimetry import (
    Float32Array,
    canonical_illuminant,
    interpolation_matrix,
    tristimulus_weights,
)
from dyelot.spectral.spectra.gauss_newton import GaussNewtonEncoder
from dyelot.spectral.spectra.grids import MIN_BANDS, covers_visible_range, validate_wavelengths
from dyelot.spectral.spectra.loss import COLOUR_WEIGHT
from dyelot.spectral.spectra.methods import METHODS, fit_codebook
from dyelot.spectral.spectra.scores import Scores, fill_missing_bands, score_reconstruction

PathOrFile = str | os.PathLike[str] | IO[bytes]

_FILE_FORMAT = 1
_CHUNK_VALUES = 1 << 19  # values encoded at once: few enough to stay in the CPU cache
_MIN_CHUNK_ROWS = 1024
_MAX_MEAN_REFLECTANCE = 3.0  # even fluorescent spectra have a lower mean reflectance factor
_SCALE_CHECK_ROWS = 256  # at most this many spectra are sampled to check their mean
_MAX_EXTRAPOLATION_NM = 1  # how far a new grid may extend beyond a model's wavelengths
_COLOUR_WEIGHT_MULTIPLIERS = (3, 10, 100)  # tried in turn on spectra that exceed `max_delta_e`


class SpectralModel:
    """Reduce reflectance spectra to a cluster and a few coefficients each.

    Spectra are arrays of shape (n, bands) of reflectance factors, where 1 is 100%. NaN marks a
    band that was not measured. `wavelengths`, here or in `fit`, are in nanometres.

    Give at most one size: `components` (3 by default), the fraction of `variance` to explain (not
    for `local`), or `max_delta_e`, the largest CIEDE2000 difference to allow. Unless `clusters` is
    given, the number of clusters is chosen on held-out spectra. Fitting is deterministic.

    `fit` sets `wavelengths_`, `n_features_in_`, `n_components_`, `n_clusters_` and `held_out_`.
    `held_out_` has the mean `rmse`, `gfc` and `delta_e` of a trial fit on its held-out spectra.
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
        """Return the constructor's arguments by name. `deep` exists only for scikit-learn."""
        return {
            name: getattr(self, name) for name in (*ReductionSettings.model_fields, "wavelengths")
        }

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments by name, and return the model."""
        for name, value in params.items():
            if name not in self.get_params():
                raise InputError(f"SpectralModel has no parameter {name!r}")
            setattr(self, name, value)
        return self

    def fit(self, X: ArrayLike, y: object = None, *, wavelengths: ArrayLike | None = None) -> Self:
        """Fit the model to the spectra `X`, or to a seeded sample of at most 5,000 of them.

        Bands that are NaN in every spectrum are left out, and other NaNs are interpolated. `y` is
        ignored.
        """
        settings = self._validated_settings()
        canonical_illuminant(settings.illuminant)  # raises if the illuminant is unknown
        given = self.wavelengths if wavelengths is None else wavelengths
        if given is None:
            raise InputError(
                "the wavelengths of the spectra are missing. Give one for each column of X, "
                "as in fit(X, wavelengths=range(400, 701, 10))"
            )
        grid = validate_wavelengths(given)
        spectra = _validate_spectra(X, len(grid))
        if not len(spectra):
            raise InputError("there are no spectra to fit")
        used_columns = np.flatnonzero(~np.isnan(spectra).all(axis=0))
        used_columns = used_columns[np.argsort(grid[used_columns])]
        if len(used_columns) < MIN_BANDS:
            raise InputError(
                f"fitting needs values in at least {MIN_BANDS} wavelength bands, "
                f"but these spectra have values in only {len(used_columns)}"
            )
        filled = fill_missing_bands(spectra.take(used_columns, axis=1), grid[used_columns])
        codebook, held_out = fit_codebook(filled, grid[used_columns], settings)
        return self._set_fitted_state(
            grid, codebook, {} if held_out is None else _mean_errors(held_out)
        )

    def encode(self, X: ArrayLike) -> Codes:
        """Encode spectra of shape (n, bands), and return the pair `(cluster, coefficients)`.

        `cluster` is uint8 of shape (n,), and `coefficients` is float32 of shape (n, components).
        """
        spectra = fill_missing_bands(self._select_model_bands(X), self.codebook_.wavelengths)
        chunk_rows = max(_CHUNK_VALUES // spectra.shape[1], _MIN_CHUNK_ROWS)
        chunks = [
            self._encode_chunk(spectra[i : i + chunk_rows])
            for i in range(0, len(spectra), chunk_rows)
        ]
        if not chunks:
            return Codes(np.empty(0, np.uint8), np.empty((0, self.n_components_), np.float32))
        return Codes(
            np.concatenate([chunk.cluster for chunk in chunks]),
            np.concatenate([chunk.coefficients for chunk in chunks]),
        )

    def decode(
        self, cluster: ArrayLike | Codes, coefficients: ArrayLike | None = None
    ) -> Float32Array:
        """Reconstruct spectra of shape (n, bands) from the result of `encode`.

        Call either `decode(codes)` or `decode(cluster, coefficients)`. Bands that had no values
        when the model was fitted are NaN.
        """
        reconstructed = decode(self._fitted_codebook(), self._validate_codes(cluster, coefficients))
        if self._band_columns is None:
            return reconstructed
        all_bands = np.full((len(reconstructed), self.n_features_in_), np.nan, np.float32)
        all_bands[:, self._band_columns] = reconstructed
        return all_bands

    def errors(self, X: ArrayLike, codes: Codes | None = None) -> Scores:
        """Return each spectrum's reconstruction errors (`rmse`, `gfc`, `delta_e`) and its `lab`.

        Pass `codes` if `X` has already been encoded, to avoid encoding it again.
        """
        spectra = self._select_model_bands(X)
        codes = self.encode(X) if codes is None else self._validate_codes(codes, None)
        if len(codes.cluster) != len(spectra):
            raise InputError(
                f"there are {len(codes.cluster)} `codes` for {len(spectra)} spectra. Pass the "
                "result of `encode` for these same spectra, or leave out `codes`."
            )
        return self._score_codes(spectra, codes)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the negated mean reconstruction RMSE, since scikit-learn maximises scores."""
        return -float(self.errors(X).rmse.mean())

    def transform(self, X: ArrayLike) -> Float32Array:
        """Encode spectra as one array: the cluster in the first column, then the coefficients."""
        return np.column_stack(self.encode(X))

    def fit_transform(self, X: ArrayLike, y: object = None, **fit_params: Any) -> Float32Array:
        """Fit the model to the spectra `X`, and return them encoded as by `transform`."""
        return self.fit(X, **fit_params).transform(X)

    def inverse_transform(self, X: ArrayLike) -> Float32Array:
        """Reconstruct spectra from the array that `transform` returns."""
        codes = np.atleast_2d(X)
        columns = 1 + self._fitted_codebook().components
        if codes.shape[1:] != (columns,):
            raise argument_error("X", f"an array of shape (n, {columns}) from `transform`", X)
        return self.decode(codes[:, 0], codes[:, 1:])

    def on_grid(self, wavelengths: ArrayLike) -> Self:
        """Return a copy of this model with its curves interpolated to other wavelengths.

        The new wavelengths must lie within the model's range.
        """
        codebook = self._fitted_codebook()
        grid = validate_wavelengths(wavelengths)
        low, high = codebook.wavelengths[[0, -1]]
        if grid.min() < low - _MAX_EXTRAPOLATION_NM or grid.max() > high + _MAX_EXTRAPOLATION_NM:
            raise InputError(
                f"the model covers {low:g}-{high:g} nm, but these spectra cover "
                f"{grid.min():g}-{grid.max():g} nm"
            )
        ascending = np.sort(grid)
        matrix = interpolation_matrix(codebook.wavelengths, ascending).T.astype(np.float32)
        centres = codebook.centres @ matrix if self.method == "sc-pca" else codebook.centres
        resampled = codebook._replace(
            wavelengths=ascending, curves=codebook.curves @ matrix, centres=centres
        )
        model = type(self)(**self.get_params()).set_params(wavelengths=grid)
        return model._set_fitted_state(grid, resampled, self.held_out_)

    def save(self, file: PathOrFile) -> None:
        """Save the model in NumPy's `.npz` format, without pickling or adding an extension."""
        codebook = self._fitted_codebook()
        if not hasattr(file, "write"):
            with atomic_write(as_path(file, "file")) as opened:
                self.save(opened)
            return
        metadata = {
            "format": _FILE_FORMAT,
            "settings": self._validated_settings().model_dump(),
            "held_out": self.held_out_,
        }
        np.savez(file, about=json.dumps(metadata), grid=self.wavelengths_, **codebook._asdict())

    @classmethod
    def load(cls, file: PathOrFile) -> Self:
        """Load a model from a file that `save` wrote. Nothing is unpickled."""
        source = file if hasattr(file, "read") else as_path(file, "file")
        try:
            with np.load(source, allow_pickle=False) as stored:
                metadata = json.loads(stored["about"].item())
                version, settings, held_out = (
                    metadata[key] for key in ("format", "settings", "held_out")
                )
                grid = stored["grid"]
                codebook = Codebook(*(stored[name] for name in Codebook._fields))
        except OSError as error:
            raise InputError(f"cannot read the model file {file}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{file} is not a saved SpectralModel") from None
        if version > _FILE_FORMAT:
            raise InputError(
                f"{file} was saved by a newer version of dyelot. Upgrade dyelot to load it."
            )
        model = cls(**settings, wavelengths=grid)
        return model._set_fitted_state(
            grid, codebook._replace(curved=bool(codebook.curved)), held_out
        )

    def __repr__(self) -> str:
        non_default = self._validated_settings().model_dump(exclude_defaults=True)
        arguments = ", ".join(f"{name}={value!r}" for name, value in non_default.items())
        return f"SpectralModel({arguments})"

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that this is a transformer that needs no target and accepts NaN."""
        # Only scikit-learn calls this method, so it is safe to import here.
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True),
        )

    def _validated_settings(self) -> ReductionSettings:
        """Validate the constructor's arguments, and return them as settings."""
        return ReductionSettings.parse(
            {name: getattr(self, name) for name in ReductionSettings.model_fields}
        )

    def _set_fitted_state(
        self, grid: Floats, codebook: Codebook, held_out: dict[str, float]
    ) -> Self:
        """Store a fit's curves (`codebook`), set the fitted attributes, and return the model.

        `grid` has the wavelengths in the order of the caller's columns.
        """
        self.codebook_ = codebook
        self.wavelengths_ = grid
        self.held_out_ = held_out
        self.n_features_in_ = len(grid)
        self.n_clusters_ = len(codebook.curves)
        self.n_components_ = codebook.components
        self._fitted_method = self.method
        # The column of `X` that holds each band of the codebook, or None if they already line up.
        order = np.argsort(grid)
        used_columns = order[np.searchsorted(grid[order], codebook.wavelengths)]
        self._band_columns = (
            None if np.array_equal(used_columns, np.arange(len(grid))) else used_columns
        )
        return self

    def _fitted_codebook(self) -> Codebook:
        """Return the fitted curves (the codebook), or raise `InputError` if there is no fit yet."""
        if not hasattr(self, "codebook_"):
            raise InputError("this SpectralModel is not fitted yet: call fit first")
        return self.codebook_

    def _select_model_bands(self, X: ArrayLike) -> Float32Array:
        """Validate spectra, and return only the bands that the model uses, in ascending order."""
        self._fitted_codebook()  # raises if the model is not fitted
        spectra = _validate_spectra(X, self.n_features_in_)
        if self._band_columns is None:
            return spectra
        return _validate_spectra(spectra.take(self._band_columns, axis=1), len(self._band_columns))

    def _validate_codes(self, cluster: Any, coefficients: ArrayLike | None) -> Codes:
        """Check that the arguments of `decode` suit this model, and return them as `Codes`.

        If `coefficients` is None, `cluster` is the whole pair `(cluster, coefficients)`.
        """
        try:
            if coefficients is None:
                cluster, coefficients = cluster
            values = np.atleast_2d(np.asarray(coefficients, np.float32))
        except (TypeError, ValueError):
            raise InputError(
                "the codes must be the pair of arrays that `encode` returns: `cluster` and "
                "`coefficients`"
            ) from None
        cluster = np.ravel(cluster)
        if values.shape != (len(cluster), self.n_components_):
            raise InputError(
                f"`coefficients` must have shape ({len(cluster)}, {self.n_components_}), with one "
                f"row per entry of `cluster` and one column per component, not {values.shape}"
            )
        if not np.isin(cluster, np.arange(self.n_clusters_)).all():
            raise InputError(
                f"cluster numbers must be integers from 0 to {self.n_clusters_ - 1} for this model"
            )
        return Codes(cluster.astype(np.uint8), values)

    def _score_codes(self, spectra: Float32Array, codes: Codes) -> Scores:
        """Reconstruct spectra from `codes`, and return their errors against measured `spectra`."""
        codebook = self.codebook_
        return score_reconstruction(
            spectra, decode(codebook, codes), codebook.wavelengths, self.illuminant, self.observer
        )

    def _encode_chunk(self, spectra: Float32Array) -> Codes:
        """Encode validated spectra as clusters and coefficients.

        With the `local` method, spectra whose colour error exceeds `max_delta_e` are encoded again.
        """
        codebook = self.codebook_
        codes = METHODS[self._fitted_method].encode(codebook, spectra)
        # Only the `local` method's model is `curved` (quadratic).
        if self.max_delta_e and codebook.curved and covers_visible_range(codebook.wavelengths):
            self._reencode_over_limit(self.max_delta_e, spectra, codes)
        return codes

    def _reencode_over_limit(self, limit: float, spectra: Float32Array, codes: Codes) -> None:
        """Encode again the spectra whose CIEDE2000 error exceeds `limit`, updating `codes`.

        Each attempt gives more weight to the colour under the model's own illuminant, at the cost
        of a higher RMSE. Some spectra may still exceed the limit afterwards.
        """
        codebook = self.codebook_
        xyz_weights = tristimulus_weights(codebook.wavelengths, self.illuminant, self.observer)
        matrix = xyz_weights.T.astype(np.float32, order="C")
        for multiplier in _COLOUR_WEIGHT_MULTIPLIERS:
            over = np.flatnonzero(self._score_codes(spectra, codes).delta_e > limit)
            if not len(over):
                break
            recoded = GaussNewtonEncoder(spectra[over], matrix, multiplier * COLOUR_WEIGHT).encode(
                codebook
            )
            codes.cluster[over] = recoded.cluster
            codes.coefficients[over] = recoded.coefficients


def _mean_errors(scores: Scores) -> dict[str, float]:
    """Return the mean RMSE, GFC and CIEDE2000 over all the scored spectra."""
    return {
        "rmse": float(scores.rmse.mean()),
        "gfc": float(scores.gfc.mean()),
        "delta_e": float(scores.delta_e.mean()),
    }


def _validate_spectra(X: ArrayLike, bands: int) -> Float32Array:
    """Return `X` as a contiguous, writable float32 array of shape (n, bands).

    Raises `InputError` for another shape, an infinity, a row that is all NaN, or values that are
    too large to be reflectance factors.
    """
    try:
        spectra: NDArray[np.float32] = np.require(np.atleast_2d(X), np.float32, ["C", "W"])
    except (TypeError, ValueError):
        raise InputError("the spectra `X` must be an array of numbers") from None
    if spectra.ndim != 2 or spectra.shape[1] != bands:
        raise InputError(
            f"the spectra `X` must have shape (n, {bands}), with one column per wavelength, "
            f"not {spectra.shape}"
        )
    if not np.isfinite(spectra.sum()):
        if np.isinf(spectra).any():
            raise InputError(
                "the spectra `X` must not contain infinite values. Use NaN for a missing value."
            )
        empty = np.isnan(spectra).all(axis=1)
        if empty.any():
            raise InputError(
                f"the spectrum in row {empty.argmax()} has no measured band that the model can "
                "use: the values are all NaN"
            )
    sample = spectra[:: len(spectra) // _SCALE_CHECK_ROWS + 1]
    if len(sample) and np.nanmean(sample) > _MAX_MEAN_REFLECTANCE:
        raise InputError(
            "the spectra's values are too large, and look like percent or raw counts. "
            "Convert them to reflectance factors, where 1 means 100%."
        )
    return spectra
