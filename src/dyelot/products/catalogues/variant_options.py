"""Tell from a style's variants which of their options make its colourways."""

import polars as pl

from dyelot.colour.naming.words import family_of_label
from dyelot.products.catalogues.locations import split_photos

# Parts of names, so that `Farbton`, `shoe_color` and `Rahmenfarbe` are found.
COLOUR_NAME = (
    "(?i)colou?r|couleur|farb[et]|kleur|färg|farve|farge|kolor|väri|värv|barva|farba|szín|culoare"
    "|teinte|spalva|krāsa|χρώμα|цвет|колір|色|カラー|색상|컬러|لون|צבע|màu"
    r"|\b(cor|cores|renk|boja|warna|shade|tono|litur)\b"
)
SIZE_NAME = (
    "(?i)size|length|width|height|waist|inseam|dimension|taille|pointure|longueur|grö(ß|ss)e"
    "|groesse|länge|maat|lengte|talla|tamaño|tamanho|taglia|misura|storlek|størrelse|koko|rozmiar"
    "|velikost|veľkosť|méret|mărime|beden|μέγεθος|размер|розмір|サイズ|尺码|尺寸|사이즈"
)
_LETTER_SIZE = r"(?:\d?x*[sl]|m|small|medium|large)"
_SIZE_VALUE = (
    rf"(?i)^(?:{_LETTER_SIZE}|(?:eu|uk|us) ?[\d.,]+|[\d.,x× ]+(?:[cm]?m|in|[mc]?l|k?g|oz))$"
)
# One option may hold both colour and size, as in `Navy / S`, `S - Navy` or `Navy / 38`.
_SIZE_PART = rf"(?i)\s*[/,-]\s*{_LETTER_SIZE}$|^{_LETTER_SIZE}\s*(?:/|,|- )\s*| / [\d.,]+$"
_TASTE_NAME = "(?i)flavou?r|scent|fragrance|aroma|parfum|saveur|sabor|geschmack|duft|smaak|geur"
_OPTION = ("style", "name")


def families(words: pl.Series) -> pl.Series:
    """Return the family that each text names, or null."""
    meanings = {word: family_of_label(word) for word in words.drop_nulls().unique()}
    return words.replace_strict(meanings, default=None, return_dtype=pl.String)


def folded(colour: pl.Expr) -> pl.Expr:
    """Spell a colour's name so that `Écru`, `écru.` and a Mac's `écru` are one."""
    return colour.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


def lead_photos(cells: pl.Series) -> pl.Series:
    """Return the first photo of each cell, or null."""
    numbered = cells.cast(pl.String).to_frame("image").with_row_index()
    firsts = split_photos(numbered).unique("index", keep="first")
    return numbered.select("index").join(firsts, on="index", how="left", maintain_order="left")[
        "image"
    ]


def with_inferred_colours(variants: pl.DataFrame) -> pl.DataFrame:
    """Fill in `colour` and `label` from `options`, in the styles that state no `colour`."""
    variants = variants.with_row_index("variant")
    options = _options(variants.filter(pl.col("colour").is_null().all().over("style")))
    stated = options.filter(pl.col("name").str.contains(COLOUR_NAME))
    return (
        variants.join(_joined(_telling(options)), on="variant", how="left", maintain_order="left")
        .with_columns(pl.coalesce("colour", "value"))
        .drop("value")
        .join(_joined(stated), on="variant", how="left", maintain_order="left")
        .with_columns(pl.coalesce("label", "value"))
        .drop("value", "variant")
    )


def _options(variants: pl.DataFrame) -> pl.DataFrame:
    """Give each option of each variant a row, but for sizes."""
    parts = pl.col("options").str.splitn("=", 2).struct.rename_fields(["name", "value"])
    options = (
        variants.select("variant", "style", "options", photo=lead_photos(variants["image"]))
        .explode("options")
        .with_columns(parts)
        .unnest("options")
        .drop_nulls("value")
    )
    options = options.with_columns(pl.col("value").str.replace(_SIZE_PART, ""))
    has_sizes = pl.col("value").str.contains(_SIZE_VALUE).all().over(_OPTION)
    return options.filter(~pl.col("name").str.contains(SIZE_NAME), ~has_sizes)


def _telling(options: pl.DataFrame) -> pl.DataFrame:
    """Keep the options of each style that the best evidence speaks for."""
    name, value, photo = pl.col("name"), pl.col("value"), pl.col("photo").drop_nulls()
    varying = options.filter(value.n_unique().over(_OPTION) > 1)
    varying = varying.with_columns(
        family=families(varying["value"]),
        photo_count=photo.n_unique().over(*_OPTION, "value"),
        photo_set=photo.unique().hash().sum().over(*_OPTION, "value"),
    )
    family = pl.col("family")
    colour_words = (family.drop_nulls().n_unique() > 1) & (family.count() * 2 >= pl.len())
    photos_differ = pl.col("photo_set").filter(pl.col("photo_count") > 0).n_unique() > 1
    varying = varying.with_columns(
        named=name.str.contains(COLOUR_NAME),
        worded=colour_words.over(_OPTION) & ~name.str.contains(_TASTE_NAME),
        pictured=photos_differ.over(_OPTION),
        photo_each=(photos_differ & (pl.col("photo_count").max() == 1)).over(_OPTION),
    )
    first_with_a_photo_each = name == name.filter("photo_each").first().over("style")
    evidence = (
        pl.when("named").then(1)
        .when("worded").then(2)
        .when(first_with_a_photo_each).then(3)
        .when("pictured").then(4)
    )  # fmt: skip
    ranked = varying.with_columns(evidence=evidence)
    return ranked.filter(pl.col("evidence") == pl.col("evidence").min().over("style"))


def _joined(options: pl.DataFrame) -> pl.DataFrame:
    return options.group_by("variant").agg(pl.col("value").str.join(" / "))


def own_photos(photos: pl.DataFrame) -> pl.DataFrame:
    """Keep each `image` that shows one `colourway` of its `style`.

    One that siblings share shows one of them at most: the only one that has it as its `lead`.
    """
    colourway, photo = pl.col("colourway"), ("style", "image")
    leaders = colourway.filter("lead")
    is_only_leader = (leaders.n_unique().over(photo) == 1) & (
        colourway == leaders.first().over(photo)
    )
    return photos.filter((colourway.n_unique().over(photo) == 1) | is_only_leader)
