"""How `dyelot init` finds the sources in a folder."""

from dyelot.pipeline.jobs.init import scan_folder
from tests.running import write


def test_files_in_a_python_environment_are_skipped(tmp_path):
    (tmp_path / "env").mkdir()
    write(tmp_path / "env" / "pyvenv.cfg", "")
    for folder in (tmp_path, tmp_path / "env"):
        write(folder / "sales.csv", "date,sku,quantity\n2024-01-01,a,1\n")
    assert scan_folder(tmp_path).sources == {"sales": ["sales.csv"]}
