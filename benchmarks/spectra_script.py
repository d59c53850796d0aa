"""What a lab would write instead: `python -m benchmarks.spectra_script CSV PARQUET`."""

import sys
import time

import colour
import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

from dyelot.colour.naming.vocabulary import SHADES


def reduce(source: str, target: str) -> None:
    """SC-PCA, vectorised, with the columns of dyelot's `spectra` table."""
    table = pl.read_csv(source, schema_overrides={"id": pl.String})
    spectra, wavelengths = table[:, 1:].to_numpy(order="c"), np.array(table.columns[1:], float)
    centred = spectra - spectra.mean(axis=1, keepdims=True)
    shapes = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    sample = np.random.default_rng(0).choice(len(spectra), min(len(spectra), 5000), replace=False)
    labels = (
        KMeans(min(64, len(sample) // 20), n_init=1, random_state=0)
        .fit(shapes[sample])
        .predict(shapes)
    )
    codes, back = np.zeros((len(spectra), 3)), spectra.copy()
    for k in np.unique(labels):
        rows, seen = np.flatnonzero(labels == k), sample[labels[sample] == k]
        if len(seen) >= 3:
            pca = PCA(3).fit(spectra[seen])
            codes[rows] = pca.transform(spectra[rows])
            back[rows] = pca.inverse_transform(codes[rows])
    unit = colour.MultiSpectralDistributions(np.eye(len(wavelengths)), wavelengths)
    matrix = colour.msds_to_XYZ(unit, illuminant=colour.SDS_ILLUMINANTS["D65"]) / 100
    xyz = spectra @ matrix
    lab = colour.XYZ_to_Lab(xyz)
    examples = [(code, shade.family) for shade in SHADES for code in shade.examples]
    known = colour.XYZ_to_Lab(
        colour.sRGB_to_XYZ(colour.notation.HEX_to_RGB([code for code, _ in examples]))
    )
    namer = KNeighborsClassifier(1).fit(known, [family for _, family in examples])
    digits = (colour.XYZ_to_sRGB(xyz).clip(0, 1) * 255).round().astype(np.uint8).tobytes().hex()
    norms = np.linalg.norm(spectra, axis=1) * np.linalg.norm(back, axis=1)
    columns = {
        "sample_id": table["id"],
        "cluster": labels.astype(np.uint8),
        "coefficients": codes.astype(np.float32),
        **dict(zip(("lab_l", "lab_a", "lab_b"), lab.T, strict=True)),
        "hex": ["#" + digits[i : i + 6] for i in range(0, len(digits), 6)],
        "family": namer.predict(lab),
        "rmse": np.sqrt(((spectra - back) ** 2).mean(axis=1)),
        "gfc": np.abs((spectra * back).sum(axis=1)) / norms,
        "delta_e": colour.delta_E(lab, colour.XYZ_to_Lab(back @ matrix)),
    }
    pl.DataFrame(columns).write_parquet(target)


if __name__ == "__main__":
    began = time.perf_counter()
    reduce(*sys.argv[1:])
    print(time.perf_counter() - began)
