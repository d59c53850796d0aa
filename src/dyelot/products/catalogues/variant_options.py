"""Infer which options of a style's variants distinguish its colourways.

Here an *option* is a shop system's attribute of a variant, such as `Colour=Navy` or `Size=M`.
"""

import polars as pl

from dyelot.colour.naming.words import family_of_label
from dyelot.products.catalogues.locations import split_photos

# These patterns match part of an option's name, as in `Farbton`, `shoe_color` or `Rahmenfarbe`.
COLOUR_NAME_PATTERN = (
    "(?i)colou?r|couleur|farb[et]|kleur|färg|farve|farge|kolor|väri|värv|barva|farba|szín|culoare"
    "|teinte|spalva|krāsa|χρώμα|цвет|колір|色|カラー|색상|컬러|لون|צבע|màu"
    r"|\b(cor|cores|renk|boja|warna|shade|tono|litur)\b"
)
SIZE_NAME_PATTERN = (
    "(?i)size|length|width|height|waist|inseam|dimension|taille|pointure|longueur|grö(ß|ss)e"
    "|groesse|länge|maat|lengte|talla|tamaño|tamanho|taglia|misura|storlek|størrelse|koko|rozmiar"
    "|velikost|veľkosť|méret|mărime|beden|μέγεθος|размер|розмір|サイズ|尺码|尺寸|사이즈"
)
_LETTER_SIZE = r"(?:\d?x*[sl]|m|small|medium|large)"
_SIZE_VALUE = (
    rf"(?i)^(?:{_LETTER_SIZE}|(?:eu|uk|us) ?[\d.,]+|[\d.,x× ]+(?:[cm]?m|in|[mc]?l|k?g|oz))$"
)
# One option may hold both colour and size, as in `Navy / S`, `S - Navy` or `Navy / 38`.
_SIZE_AFFIX = rf"(?i)\s*[/,-]\s*{_LETTER_SIZE}$|^{_LETTER_SIZE}\s*(?:/|,|- )\s*| / [\d.,]+$"
# The values of these options, such as "Cherry" or "Lime", only look like colours.
_FLAVOUR_NAME = "(?i)flavou?r|scent|fragrance|aroma|parfum|saveur|sabor|geschmack|duft|smaak|geur"
_OPTION_KEY = ("style", "name")  # the columns that identify one option of one style


def label_families(labels: pl.Series) -> pl.Series:
    """Return the colour family that each text names, such as blue for "Navy", or else null."""
    families = {label: family_of_label(label) for label in labels.drop_nulls().unique()}
    return labels.replace_strict(families, default=None, return_dtype=pl.String)


def normalise_colour_name(colour: pl.Expr) -> pl.Expr:
    """Normalise a colour name for comparison, ignoring case, Unicode form and a final full stop."""
    return colour.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def first_photos(cells: pl.Series) -> pl.Series:
    """Return the first photo listed in each cell, or null for a cell without photos."""
    numbered = cells.cast(pl.String).to_frame("image").with_row_index()
    firsts = split_photos(numbered).unique("index", keep="first")
    return numbered.select("index").join(firsts, on="index", how="left", maintain_order="left")[
        "image"
    ]


def with_inferred_colours(variants: pl.DataFrame) -> pl.DataFrame:
    """Fill in `colour` and `label` from `options`, in styles where no variant has a `colour`.

    `options` lists a variant's attributes, such as `Finish=Oak`. `colour` takes the values of the
    options that distinguish the style's colourways. `label` takes values only from options whose
    name means colour.
    """
    variants = variants.with_row_index("variant")
    options = _non_size_options(variants.filter(pl.col("colour").is_null().all().over("style")))
    named_as_colour = options.filter(pl.col("name").str.contains(COLOUR_NAME_PATTERN))
    return (
        variants.join(
            _join_values(_colourway_options(options)),
            on="variant",
            how="left",
            maintain_order="left",
        )
        .with_columns(pl.coalesce("colour", "value"))
        .drop("value")
        .join(_join_values(named_as_colour), on="variant", how="left", maintain_order="left")
        .with_columns(pl.coalesce("label", "value"))
        .drop("value", "variant")
    )


def _non_size_options(variants: pl.DataFrame) -> pl.DataFrame:
    """Return a row with `name` and `value` for each attribute of each variant, except sizes.

    A size is also stripped from a combined value such as `Navy / S`. `photo` is the variant's first
    photo.
    """
    name_and_value = pl.col("options").str.splitn("=", 2).struct.rename_fields(["name", "value"])
    options = (
        variants.select("variant", "style", "options", photo=first_photos(variants["image"]))
        .explode("options")
        .with_columns(name_and_value)
        .unnest("options")
        .drop_nulls("value")
    )
    options = options.with_columns(pl.col("value").str.replace(_SIZE_AFFIX, ""))
    values_are_sizes = pl.col("value").str.contains(_SIZE_VALUE).all().over(_OPTION_KEY)
    return options.filter(~pl.col("name").str.contains(SIZE_NAME_PATTERN), ~values_are_sizes)


def _colourway_options(options: pl.DataFrame) -> pl.DataFrame:
    """Keep, for each style, the options (such as Colour or Finish) that best mark its colourways.

    Only options that vary within the style count. The first rule that any of them meets decides:

    1. The option's name means colour.
    2. At least half of its values are colour words, of several families, and it is not a flavour.
    3. It is the first option whose values differ in photo, with at most one photo for each value.
    4. Its values have different sets of photos.
    """
    name, value, photo = pl.col("name"), pl.col("value"), pl.col("photo").drop_nulls()
    varying = options.filter(value.n_unique().over(_OPTION_KEY) > 1)
    varying = varying.with_columns(
        family=label_families(varying["value"]),
        photo_count=photo.n_unique().over(*_OPTION_KEY, "value"),
        photo_set_hash=photo.unique().hash().sum().over(*_OPTION_KEY, "value"),
    )
    family = pl.col("family")
    mostly_colour_words = (family.drop_nulls().n_unique() > 1) & (family.count() * 2 >= pl.len())
    photos_differ = pl.col("photo_set_hash").filter(pl.col("photo_count") > 0).n_unique() > 1
    varying = varying.with_columns(
        has_colour_name=name.str.contains(COLOUR_NAME_PATTERN),
        has_colour_values=mostly_colour_words.over(_OPTION_KEY) & ~name.str.contains(_FLAVOUR_NAME),
        photos_differ=photos_differ.over(_OPTION_KEY),
        one_photo_per_value=(photos_differ & (pl.col("photo_count").max() == 1)).over(_OPTION_KEY),
    )
    first_with_one_photo_per_value = name == name.filter("one_photo_per_value").first().over(
        "style"
    )
    rule = (
        pl.when("has_colour_name").then(1)
        .when("has_colour_values").then(2)
        .when(first_with_one_photo_per_value).then(3)
        .when("photos_differ").then(4)
    )  # fmt: skip
    ranked = varying.with_columns(rule=rule)
    return ranked.filter(pl.col("rule") == pl.col("rule").min().over("style"))


def _join_values(options: pl.DataFrame) -> pl.DataFrame:
    """Return one `value` for each variant: its attributes' values joined as in `Black / Gold`."""
    return options.group_by("variant").agg(pl.col("value").str.join(" / "))


def keep_unambiguous_photos(photos: pl.DataFrame) -> pl.DataFrame:
    """Keep the rows whose `image` can be attributed to a single `colourway` of its `style`.

    A photo that several colourways share can show only one of them. If exactly one of them has it
    as its main photo (`is_main`), that colourway keeps it. Otherwise no colourway does.
    """
    colourway, photo_key = pl.col("colourway"), ("style", "image")
    main_for = colourway.filter("is_main")
    is_only_main = (main_for.n_unique().over(photo_key) == 1) & (
        colourway == main_for.first().over(photo_key)
    )
    return photos.filter((colourway.n_unique().over(photo_key) == 1) | is_only_main)
