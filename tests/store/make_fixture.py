"""Make the saved test store for a format: `python -m tests.store.make_fixture DYELOT FOLDER ZIP`.

DYELOT is the command of the release that writes that format. FOLDER must not exist yet, and its
path is recorded in the store. The zip holds the store without its photos and exports. Under
`undone/`, it also holds the tables that the same release produced after undoing each load.
"""

import datetime as dt
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from PIL import ImageDraw

from tests.curves import dyed, wide
from tests.pictures import NAVY, RED, shirt
from tests.spectral.lab import mill

TEAL = (10, 128, 140)
PHOTO_COUNT = 90
TABLES_SAVED_AFTER_UNDO = ("items", "palettes", "listings", "images", "skus", "spectra", "sales")
JOB = """
[catalogue]
source = "{date}.csv"
corrections = "fixes.csv"
[sales]
source = "orders-{date}.csv"
[calibrate]
words = { lagoon = "green" }
"""


def write_photos(folder):
    """Write photos of teal, red and navy shirts. Some have a trim, and one is not an image."""
    rng = np.random.default_rng(0)
    for n in range(PHOTO_COUNT):
        picture = shirt(tuple(((TEAL, RED, NAVY)[n % 3] + rng.integers(-3, 4, 3)).tolist()))
        if n % 5 == 0:
            trim = tuple(rng.integers(0, 220, 3).tolist())
            ImageDraw.Draw(picture).rectangle((55, 160, 145, 200), trim)
        picture.save(folder / f"{n}.png")
    (folder / "7.png").write_text("<html>")


def write_listing(path, numbers, title="Style"):
    """Write a listing of the numbered items, with a wrong label and a few odd photo cells."""
    lines = ["id,sku,image,colour,title,category"]
    for n in numbers:
        label = "Yellow" if n == 1 else ("Lagoon", "Dark Red", "Navy")[n % 3]
        photos = {4: "4.png|5.png", 8: "", 11: "gone.png"}.get(n, f"{n}.png")
        lines.append(f"i{n},{n:04},{photos},{label},{title} {n // 2},{'Tops' if n % 2 else 'Hats'}")
    path.write_text("\n".join(lines))


def write_orders(path, first, last):
    """Write one sales line a day, from day `first` until before `last`. Day 0 is 2023-01-01."""
    lines = ["order_id,date,sku,quantity,price"]
    for n in range(first, last):
        date = dt.date(2023, 1, 1) + dt.timedelta(n)
        lines.append(f"{n},{date},{n * 7 % (PHOTO_COUNT + 2):04},{(1, 2, 1, -1)[n % 4]},{n % 9}.95")
    path.write_text("\n".join(lines))


def write_inputs(folder):
    """Write the photos, listings, sales, corrections, spectra and job that every format loads."""
    write_photos(folder)
    write_listing(folder / "2024-01-01.csv", range(80))
    write_listing(folder / "2024-02-01.csv", range(10, PHOTO_COUNT), "New style")
    write_listing(folder / "de.csv", range(20))
    write_orders(folder / "orders-2024-01-01.csv", 0, 365)
    write_orders(folder / "orders-2024-02-01.csv", 300, 396)
    (folder / "till.csv").write_text("date,sku\n2023-06-01,0002\n2023-06-01,0002\n")
    (folder / "fixes.csv").write_text("item,colour\ni2,Greenish Khaki\n0005,#228b22\nnone,navy\n")
    (folder / "lab.csv").write_text(wide(dyed(8), ["0012", "i13", *"abcdef"]))
    (folder / "dips.csv").write_text(wide(dyed(3, seed=1), ["0012", "x", "x"]))
    (folder / "job.toml").write_text(JOB)


def write_later_inputs(folder):
    """Write a colour card, stock counts and lab batches, which the first release cannot load."""
    (folder / "card.csv").write_text("name,hex\nFlame,#c81e1e\nInk,#1b2447\n")
    (folder / "stock.csv").write_text("date,sku,on_hand\n2024-01-01,0002,5\n2024-01-08,0002,0\n")
    lots = (mill.record("0014", f"lot {n}", mill.lot(mill.NAVY, n, 0.02)) for n in range(4))
    (folder / "mill.qtx").write_text(mill.record("0014", None, mill.NAVY) + "".join(lots))


def main(dyelot, folder, target):
    """Build a store in `folder` with the command `dyelot`, and pack it into the zip `target`."""

    def run(line, store="store"):
        """Run a dyelot command line on a store in `folder`."""
        subprocess.run([dyelot, *line.split(), "--store", store], cwd=folder, check=True)

    folder.mkdir()
    write_inputs(folder)
    run("run job.toml --date 2024-02-01")
    shutil.copy(folder / "16.png", folder / "15.png")  # so the backfill finds a different photo
    run("backfill job.toml --from 2024-01-01 --to 2024-01-02")
    run("catalogue de.csv --feed de --date 2024-01-15 --confirm")
    run("calibrate --config job.toml")
    run("spectra lab.csv --dataset lab")
    run("spectra dips.csv --dataset dips --illuminant A")
    run("sales till.csv --feed till")
    run("sales till.csv --feed mistake")
    run(f"undo {pl.read_parquet(folder / 'store/runs')['run_id'][-1]}")
    if " qc " in subprocess.check_output([dyelot, "--help"], text=True):  # since format 2
        write_later_inputs(folder)
        run("catalogue de.csv --feed de --date 2024-01-16 --card card.csv --confirm")
        run("qc mill.qtx --date 2024-01-20 --limit 1.2")
        run("stock stock.csv")
    run("trends --period week")
    ignored = shutil.ignore_patterns("*lock", "*.html")
    packed = folder / "packed"
    shutil.copytree(folder / "store", packed / "store", ignore=ignored)
    runs = pl.read_parquet(folder / "store/runs").filter(
        ~pl.col("kind").is_in(["trends", "undo"]), pl.col("parent").is_null(), status="completed"
    )
    for run_id in runs["run_id"]:
        run(f"undo {run_id}", shutil.copytree(packed / "store", folder / run_id))
        for name in TABLES_SAVED_AFTER_UNDO:
            (packed / "undone" / run_id).mkdir(parents=True, exist_ok=True)
            rows = pl.read_parquet(folder / run_id / name)
            rows.write_parquet(packed / "undone" / run_id / f"{name}.parquet", statistics=False)
    shutil.make_archive(str(target.with_suffix("")), "zip", packed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]).absolute())
