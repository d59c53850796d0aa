"""`dyelot palette`."""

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
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Photo files.")],
    as_json: options.Json = False,
    preview: Annotated[
        Path | None, typer.Option(metavar="PNG", help="Draw each step, in a contact sheet.")
    ] = None,
    method: options.Method = None,
    colours: options.Colours = None,
    keep_background: options.KeepBackground = False,
    config: options.Config = None,
) -> None:
    """Show the palettes of photos at once, without Prefect or a store."""
    flags = options.palette_flags(method, colours, keep_background)
    settings = options.settings_from(config, palette=flags)
    if preview:
        from dyelot.photos.palettes.preview import (
            draw_card,
            validate_sheet_path,
            write_contact_sheet,
        )

        validate_sheet_path(preview, images)
    failed = 0
    cards = []
    for image in images:
        steps = _analysis(image, settings.palette)
        if isinstance(steps, PhotoError):
            failed += 1
        if preview:
            cards.append(draw_card(image, steps, settings.palette.method))
        result = steps if isinstance(steps, PhotoError) else steps.palette
        if as_json:
            print(json.dumps({"image": image, **_as_record(result)}))
        else:
            _show(image, result)
    if preview:
        write_contact_sheet(cards, preview)
    if failed > settings.catalogue.max_failed_share * len(images):
        raise typer.Exit(1)


def _analysis(image: str, settings: "PaletteSettings") -> "Analysis | PhotoError":
    from dyelot.photos.palettes.extract import analyse_photo

    try:
        return analyse_photo(image, settings)
    except PhotoError as error:
        return error


def _as_record(result: "Palette | PhotoError") -> dict[str, Any]:
    if isinstance(result, PhotoError):
        nothing = dict.fromkeys(("family", "shade", "hex", "multicolour", "confidence", "pattern"))
        why = {"reason": result.reason, "detail": result.detail}
        return {"status": "failed", **why, **nothing, "colours": [], "flags": []}
    return {"status": "ok", "reason": None, "detail": None, **dataclasses.asdict(result)}


def _show(image: str, result: "Palette | PhotoError") -> None:
    from dyelot.cli.display import out, print_rows, printable, say, swatch

    if isinstance(result, PhotoError):
        say(f"{image}: failed, {result}", style="red")
        return
    remarks = [result.shade] if result.shade != result.family else []
    remarks += [f"{math.floor(100 * result.confidence)}% sure", result.pattern]
    if result.multicolour:
        remarks.append("multicolour")
    remarks += result.flags
    out.print(
        printable(f"{image}: {result.family} ({', '.join(remarks)})"), style="bold", soft_wrap=True
    )
    print_rows(
        (swatch(c.hex), f"{c.share:4.0%}", c.hex, c.family, c.shade, c.name) for c in result.colours
    )
