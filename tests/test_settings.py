"""Tests of reading settings from a TOML config file."""

import pytest

from dyelot import InputError, load_settings


def load_config_text(tmp_path, text):
    (tmp_path / "job.toml").write_text(text, encoding="utf-8")
    return load_settings(tmp_path / "job.toml")


def test_paths_are_relative_to_the_file_and_overrides_are_merged(tmp_path):
    settings = load_config_text(
        tmp_path, '\ufeffstore = "s"\n[catalogue]\nsource = "a.csv"\nmap = {sku = "EAN"}'
    )
    settings = settings.override(store=None, catalogue={"feed": "nl", "map": {"image": "Foto"}})
    assert (settings.store, settings.catalogue.source) == (
        str(tmp_path / "s"),
        str(tmp_path / "a.csv"),
    )
    assert (settings.catalogue.feed, settings.catalogue.map) == (
        "nl",
        {"sku": "EAN", "image": "Foto"},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wokers = 2", "unknown setting 'wokers'. Did you mean 'workers'"),
        ("[palette]\ncolors = 3", r"\[palette\] unknown setting 'colors'. Did you mean 'colours'"),
        ("[catalog]", "Did you mean 'catalogue'"),
        ("workers = 0", "workers = 0"),
        ("[palette]\ncolours = 'many'", "palette.colours = 'many': give a number"),
        ("[catalogue]\nencoding = 'rot13'", "not a known text encoding"),
        ("store = ", "not valid UTF-8 TOML"),
    ],
)
def test_an_invalid_setting_is_named_in_the_error(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_config_text(tmp_path, text)
