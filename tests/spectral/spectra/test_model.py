"""Fitting, encoding, decoding and saving with `SpectralModel`."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score

from dyelot import InputError, SpectralModel
from tests.curves import NM, dyed

METHODS = ("local", "sc-pca", "cc-pca", "pca")
TRAINING, HELD_OUT = dyed(600), dyed(200, seed=1)


@pytest.mark.parametrize("size", [{"components": 3}, {"variance": 0.99}])
def test_pca_matches_scikit_learn(size):
    ours, theirs = (
        SpectralModel("pca", **size).fit(TRAINING, wavelengths=NM),
        PCA(*size.values()).fit(TRAINING),
    )
    np.testing.assert_allclose(
        ours.decode(ours.encode(HELD_OUT)),
        theirs.inverse_transform(theirs.transform(HELD_OUT)),
        atol=1e-4,
    )


def test_sc_pca_assigns_by_pearsons_r():
    model = SpectralModel("sc-pca", clusters=8).fit(TRAINING, wavelengths=NM)
    varied = HELD_OUT[HELD_OUT.std(axis=1) > 1e-3]
    r = np.corrcoef(varied, model.codebook_.centres)[: len(varied), len(varied) :]
    np.testing.assert_array_equal(model.encode(varied).cluster, r.argmax(axis=1))


def test_local_beats_sc_pca_and_sc_pca_beats_pca_on_held_out_spectra():
    errors = [
        SpectralModel(method, wavelengths=NM).fit(TRAINING).errors(HELD_OUT)
        for method in ("pca", "sc-pca", "local")
    ]
    assert errors[0].rmse.mean() > 1.5 * errors[1].rmse.mean() > 2 * errors[2].rmse.mean()
    assert errors[1].delta_e.mean() > 3 * errors[2].delta_e.mean()


def test_errors_compare_decoded_spectra_with_the_originals():
    model = SpectralModel("sc-pca", wavelengths=NM).fit(TRAINING)
    decoded, errors = model.decode(*model.encode(HELD_OUT)).astype(float), model.errors(HELD_OUT)
    np.testing.assert_allclose(
        errors.rmse, np.sqrt(((decoded - HELD_OUT) ** 2).mean(axis=1)), atol=1e-9
    )
    norm_products = np.linalg.norm(decoded, axis=1) * np.linalg.norm(HELD_OUT.astype(float), axis=1)
    np.testing.assert_allclose(errors.gfc, (decoded * HELD_OUT).sum(axis=1) / norm_products)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "spectra",
    [
        TRAINING[:1],
        TRAINING[:2],
        TRAINING[:7],
        np.full((9, 31), 0.5),
        np.zeros((6, 31)),
        np.r_[TRAINING[:40] - 0.03, np.ones((1, 31)) * 1.8],
    ],
    ids=["one", "two", "seven", "flat", "black", "negative and bright"],
)
def test_tiny_and_degenerate_datasets_have_small_finite_errors(method, spectra):
    errors = SpectralModel(method, wavelengths=NM).fit(spectra).errors(spectra)
    assert np.isfinite(np.c_[errors.rmse, errors.gfc, errors.delta_e]).all()
    assert errors.rmse.mean() < (1e-3 if len(spectra) < 3 else 0.08)


@pytest.mark.parametrize("components", [1, 2, 5, 40])
def test_local_beats_pca_with_any_number_of_components(components):
    model = SpectralModel(components=components, clusters=8).fit(TRAINING, wavelengths=NM)
    assert model.encode(HELD_OUT).coefficients.shape == (200, min(components, 31))
    plain_pca = SpectralModel("pca", components=components).fit(TRAINING, wavelengths=NM)
    assert (
        model.errors(HELD_OUT).delta_e.mean()
        < 0.7 * plain_pca.errors(HELD_OUT).delta_e.mean() + 0.01
    )


def test_max_delta_e_is_met_on_held_out_spectra():
    model = SpectralModel(max_delta_e=0.3).fit(TRAINING, wavelengths=NM)
    assert model.errors(dyed(3000, seed=2)).delta_e.max() <= 0.3


def test_infrared_bands_are_reconstructed_but_give_no_colour():
    into_infrared = np.arange(400, 1601, 10)
    spectra = dyed(300, 400 + (into_infrared - 400) / 4)
    model = SpectralModel().fit(spectra, wavelengths=into_infrared)
    assert (
        np.abs(model.decode(model.encode(spectra)) - spectra)[:, into_infrared > 800].mean() < 0.01
    )
    assert np.isnan(
        SpectralModel().fit(spectra, wavelengths=into_infrared + 500).errors(spectra).delta_e
    ).all()


def test_band_order_and_units_do_not_matter_and_empty_bands_stay_nan():
    with_gaps = TRAINING.copy()
    with_gaps[:, 5] = with_gaps[::9, 20] = np.nan
    model, reversed_model = (
        SpectralModel(clusters=8).fit(x, wavelengths=nm)
        for x, nm in ((with_gaps, NM), (with_gaps[:, ::-1], NM[::-1] / 1000))
    )
    decoded = model.decode(model.encode(with_gaps))
    np.testing.assert_array_equal(
        decoded, reversed_model.decode(reversed_model.encode(with_gaps[:, ::-1]))[:, ::-1]
    )
    assert np.isnan(decoded).any(axis=0).tolist() == [band == 5 for band in range(31)]


@pytest.mark.parametrize("method", METHODS)
def test_loaded_and_refitted_models_give_the_same_codes(method, tmp_path):
    model = SpectralModel(method, wavelengths=NM).fit(TRAINING)
    model.save(tmp_path / "model")
    for copy in (SpectralModel.load(tmp_path / "model"), clone(model).fit(TRAINING)):
        np.testing.assert_array_equal(copy.transform(HELD_OUT), model.transform(HELD_OUT))


def test_the_model_works_in_scikit_learn_cross_validation():
    assert cross_val_score(SpectralModel("pca", wavelengths=NM), TRAINING, cv=2).min() > -0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SpectralModel().fit(TRAINING), "wavelengths.*missing"),
        (lambda: SpectralModel().encode(TRAINING), "not fitted"),
        (lambda: SpectralModel().fit(TRAINING * 100, wavelengths=NM), "percent"),
        (lambda: SpectralModel().fit(TRAINING.T, wavelengths=NM), r"shape \(n, 31\).*\(31, 600\)"),
        (lambda: SpectralModel(clusters=257).fit(TRAINING, wavelengths=NM), "clusters"),
        (lambda: SpectralModel(illuminant="D66").fit(TRAINING, wavelengths=NM), "Did you mean"),
        (lambda: SpectralModel.load(__file__), "not a saved"),
    ],
)
def test_invalid_calls_raise_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
