import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score

from dyelot import InputError, SpectralModel
from tests.curves import NM, dyed

METHODS = ("local", "sc-pca", "cc-pca", "pca")
SEEN, UNSEEN = dyed(600), dyed(200, seed=1)


@pytest.mark.parametrize("size", [{"components": 3}, {"variance": 0.99}])
def test_pca_is_scikit_learns(size):
    ours, theirs = (
        SpectralModel("pca", **size).fit(SEEN, wavelengths=NM),
        PCA(*size.values()).fit(SEEN),
    )
    np.testing.assert_allclose(
        ours.decode(ours.encode(UNSEEN)),
        theirs.inverse_transform(theirs.transform(UNSEEN)),
        atol=1e-4,
    )


def test_sc_pca_assigns_by_pearsons_r():
    model = SpectralModel("sc-pca", clusters=8).fit(SEEN, wavelengths=NM)
    varied = UNSEEN[UNSEEN.std(axis=1) > 1e-3]
    r = np.corrcoef(varied, model.codebook_.centres)[: len(varied), len(varied) :]
    np.testing.assert_array_equal(model.encode(varied).cluster, r.argmax(axis=1))


def test_each_method_beats_the_one_before_on_unseen_rows():
    errors = [
        SpectralModel(m, wavelengths=NM).fit(SEEN).errors(UNSEEN)
        for m in ("pca", "sc-pca", "local")
    ]
    assert errors[0].rmse.mean() > 1.5 * errors[1].rmse.mean() > 2 * errors[2].rmse.mean()
    assert errors[1].delta_e.mean() > 3 * errors[2].delta_e.mean()


def test_scores_are_those_of_the_round_trip():
    model = SpectralModel("sc-pca", wavelengths=NM).fit(SEEN)
    back, errors = model.decode(*model.encode(UNSEEN)).astype(float), model.errors(UNSEEN)
    np.testing.assert_allclose(errors.rmse, np.sqrt(((back - UNSEEN) ** 2).mean(axis=1)), atol=1e-9)
    lengths = np.linalg.norm(back, axis=1) * np.linalg.norm(UNSEEN.astype(float), axis=1)
    np.testing.assert_allclose(errors.gfc, (back * UNSEEN).sum(axis=1) / lengths)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "spectra",
    [
        SEEN[:1],
        SEEN[:2],
        SEEN[:7],
        np.full((9, 31), 0.5),
        np.zeros((6, 31)),
        np.r_[SEEN[:40] - 0.03, np.ones((1, 31)) * 1.8],
    ],
    ids=["one", "two", "seven", "flat", "black", "negative and bright"],
)
def test_awkward_sets_are_reduced_without_nan(method, spectra):
    errors = SpectralModel(method, wavelengths=NM).fit(spectra).errors(spectra)
    assert np.isfinite(np.c_[errors.rmse, errors.gfc, errors.delta_e]).all()
    assert errors.rmse.mean() < (1e-3 if len(spectra) < 3 else 0.08)


@pytest.mark.parametrize("components", [1, 2, 5, 40])
def test_any_count_of_components(components):
    model = SpectralModel(components=components, clusters=8).fit(SEEN, wavelengths=NM)
    assert model.encode(UNSEEN).coefficients.shape == (200, min(components, 31))
    plain = SpectralModel("pca", components=components).fit(SEEN, wavelengths=NM)
    assert model.errors(UNSEEN).delta_e.mean() < 0.7 * plain.errors(UNSEEN).delta_e.mean() + 0.01


def test_a_largest_delta_e_holds_on_unseen_rows():
    model = SpectralModel(max_delta_e=0.3).fit(SEEN, wavelengths=NM)
    assert model.errors(dyed(3000, seed=2)).delta_e.max() <= 0.3


def test_bands_beyond_the_visible_are_kept():
    far = np.arange(400, 1601, 10)
    spectra = dyed(300, 400 + (far - 400) / 4)
    model = SpectralModel().fit(spectra, wavelengths=far)
    assert np.abs(model.decode(model.encode(spectra)) - spectra)[:, far > 800].mean() < 0.01
    assert np.isnan(
        SpectralModel().fit(spectra, wavelengths=far + 500).errors(spectra).delta_e
    ).all()


def test_order_units_and_missing_bands():
    holed = SEEN.copy()
    holed[:, 5] = holed[::9, 20] = np.nan
    model, mirrored = (
        SpectralModel(clusters=8).fit(x, wavelengths=nm)
        for x, nm in ((holed, NM), (holed[:, ::-1], NM[::-1] / 1000))
    )
    back = model.decode(model.encode(holed))
    np.testing.assert_array_equal(back, mirrored.decode(mirrored.encode(holed[:, ::-1]))[:, ::-1])
    assert np.isnan(back).any(axis=0).tolist() == [band == 5 for band in range(31)]


@pytest.mark.parametrize("method", METHODS)
def test_saved_without_pickle_and_fitted_alike_each_time(method, tmp_path):
    model = SpectralModel(method, wavelengths=NM).fit(SEEN)
    model.save(tmp_path / "model")
    for twin in (SpectralModel.load(tmp_path / "model"), clone(model).fit(SEEN)):
        np.testing.assert_array_equal(twin.transform(UNSEEN), model.transform(UNSEEN))


def test_scikit_learn_can_drive_it():
    assert cross_val_score(SpectralModel("pca", wavelengths=NM), SEEN, cv=2).min() > -0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SpectralModel().fit(SEEN), "wavelengths"),
        (lambda: SpectralModel().encode(SEEN), "not fitted"),
        (lambda: SpectralModel().fit(SEEN * 100, wavelengths=NM), "percent"),
        (lambda: SpectralModel().fit(SEEN.T, wavelengths=NM), "shape"),
        (lambda: SpectralModel(clusters=257).fit(SEEN, wavelengths=NM), "clusters"),
        (lambda: SpectralModel(illuminant="D66").fit(SEEN, wavelengths=NM), "Did you mean"),
        (lambda: SpectralModel.load(__file__), "not a saved"),
    ],
)
def test_wrong_calls(call, message):
    with pytest.raises(InputError, match=message):
        call()
