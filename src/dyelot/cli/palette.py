"""The `dyelot palette` command, which prints the colours of photos."""

import dataclasses
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dyelot.cli import options
from dyelot.errors import PhotoError

if TYPE_CHECKING:
    from dyelot.photos.palettes.extract import Analysis, Palette
    from dyelot.settings import PaletteSettings


def palette(
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGE...", help="The photo files to analyse.")
    ],
    as_json: options.Json = False,
    preview: Annotated[
        Path | None,
        typer.Option(
            metavar="PNG",
            help="Save a contact sheet to this image file, showing each photo with its product "
            "mask, colour regions and palette.",
        ),
    ] = None,
    method: options.PaletteMethod = None,
    colours: options.Colours = None,
    keep_background: options.KeepBackground = False,
    config: options.Config = None,
) -> None:
    """Print the colour palette of each photo.

    This is a quick check that needs no store and no Prefect server.
    """
    flags = options.palette_flags(method, colours, keep_background)
    settings = options.load_settings_with_flags(config, palette=flags)
    if preview:
        from dyelot.photos.palettes.preview import (
            draw_card,
            validate_sheet_path,
            write_contact_sheet,
        )

        validate_sheet_path(preview, images)
    failed_count = 0
    cards = []
    for image in images:
        analysis = _analysis_or_error(image, settings.palette)
        if isinstance(analysis, PhotoError):
            failed_count += 1
        if preview:
            cards.append(draw_card(image, analysis, settings.palette.method))
        result = analysis if isinstance(analysis, PhotoError) else analysis.palette
        if as_json:
            print(json.dumps({"image": image, **_as_json_record(result)}))
        else:
            _print_palette(image, result)
    if preview:
        write_contact_sheet(cards, preview)
    if failed_count > settings.catalogue.max_failed_share * len(images):
        raise typer.Exit(1)


def _analysis_or_error(image: str, settings: "PaletteSettings") -> "Analysis | PhotoError":
    """Analyse a photo's colours. If that fails, return the `PhotoError` instead of raising it."""
    from dyelot.photos.palettes.extract import analyse_photo

    try:
        return analyse_photo(image, settings)
    except PhotoError as error:
        return error


def _as_json_record(result: "Palette | PhotoError") -> dict[str, Any]:
    """Return the record that `--json` prints for a photo: its status and its `Palette` fields.

    `family` is the product's broad colour, such as blue, and `shade` is a finer name, such as navy.
    A failed photo has the same keys, with the palette's fields null or empty.
    """
    if isinstance(result, PhotoError):
        null_fields = dict.fromkeys(
            ("family", "shade", "hex", "multicolour", "confidence", "pattern")
        )
        failure = {"reason": result.reason, "detail": result.detail}
        return {"status": "failed", **failure, **null_fields, "colours": [], "flags": []}
    return {"status": "ok", "reason": None, "detail": None, **dataclasses.asdict(result)}


def _print_palette(image: str, result: "Palette | PhotoError") -> None:
    """Print a photo's main colour and a row for each palette colour, or else the photo's error.

    A colour's `family` is its broad name, such as blue, and its `shade` is a finer one, such as
    navy. The first line has the form "photo.jpg: blue (navy, 93% confidence, ...)".
    """
    from dyelot.cli.display import (
        escape_control_characters,
        print_message,
        print_rows,
        stdout_console,
        swatch,
    )

    if isinstance(result, PhotoError):
        print_message(f"{image}: failed to analyse the photo: {result}", style="red")
        return
    remarks = [result.shade] if result.shade != result.family else []
    remarks += [f"{math.floor(100 * result.confidence)}% confidence", result.pattern]
    if result.multicolour:
        remarks.append("multicolour")
    remarks += result.flags
    stdout_console.print(
        escape_control_characters(f"{image}: {result.family} ({', '.join(remarks)})"),
        style="bold",
        soft_wrap=True,
    )
    print_rows(
        (
            swatch(colour.hex),
            f"{colour.share:4.0%}",
            colour.hex,
            colour.family,
            colour.shade,
            colour.name,
        )
        for colour in result.colours
    )
