# ruff: noqa: RUF001  (the look-alike letters belong to these languages)
"""The headings of WooCommerce's product export, which are in the exporting user's language."""

from dyelot.io.readers.fields import normalise_heading

ATTRIBUTE_NUMBERS = range(1, 11)
_HEADINGS = {
    "id": "ID|Identyfikator|Id-nummer|Tunnus|Kimlik",
    "type": "Type|Typ|Tipo|Rodzaj|Tyyppi|Típus|Tip|Tür|Тип",
    "sku": "SKU|UGS|Artikelnummer|Artikelnr|COD|REF|Varenummer|Varenummer (SKU)|Produktnummer"
    "|Tuotetunnus (SKU)|Tuotetunnus|Katalogové číslo|Cikkszám|Stok kodu (SKU)|Артикул",
    "title": "Name|Nom|Nombre|Nome|Naam|Namn|Navn|Nazwa|Nimi|Jméno|Název|Név|Nume|İsim|Имя",
    "published": "Published|Publié|Veröffentlicht|Publicado|Pubblicato|Gepubliceerd|Publicerad"
    "|Publicerat|Udgivet|Publisert|Opublikowano|Opublikowany|Julkaistu|Publikováno|Közzétéve"
    "|Publicat|Yayımlanmış|Опубликован",
    "category": "Categories|Catégories|Kategorien|Categorías|Categorias|Categorie|Categorieën"
    "|Kategorier|Kategorie|Osastot|Kategóriák|Categorii|Kategoriler|Категории",
    "image": "Images|Bilder|Imágenes|Imagens|Immagini|Afbeeldingen|Billeder|Obrazki|Obrazy|Kuvat"
    "|Obrázky|Képek|Imagini|Görseller|Изображения",
    "parent": "Parent|Übergeordnetes Produkt|Übergeordnet|Superior|Padre|Genitore|Ascendente|Pai"
    "|Hoofd|Hoofdproduct|Bovenliggend|Överordnad|Förälder|Forælder|Forelder|Nadrzędny|Ylempi"
    "|Nadřazené|Szülő|Părinte|Ebeveyn|Родительский",
}
_ATTRIBUTE_NAME = (
    "Attribute # name|Nom de l'attribut #|Attribut # Name|Nombre del atributo #|Nome do atributo #"
    "|Nome dell'attributo #|Attribuut # naam|Naam eigenschap #|Eigenschap # naam|Attribut # namn"
    "|Egenskab # navn|Attributt # navn|Nazwa atrybutu #|Ominaisuus # nimi|Название атрибута #"
    "|Имя атрибута #"
)
_ATTRIBUTE_VALUES = (
    "Attribute # value(s)|Valeur(s) de l'attribut #|Attribut # Wert(e)|Valor(es) del atributo #"
    "|Valor(es) do atributo #|Valores do atributo #|Valore dell'attributo #"
    "|Valore(i) dell'attributo #|Attribuut # waarde(n)|Waarde eigenschap #|Eigenschap # waarde(n)"
    "|Attribut # värde(n)|Egenskab # værdi(er)|Attributt # verdi(er)|Wartości atrybutu #"
    "|Ominaisuus # arvo(t)|Значения атрибутов #|Значение(-я) атрибута(-ов) #"
)


def _normalise_headings(headings: str, number: int = 0) -> str:
    """Convert `|`-separated headings to the normalised, space-separated form that `Fields` takes.

    A `#` in a heading is replaced by `number`.
    """
    return " ".join(map(normalise_heading, headings.replace("#", str(number)).split("|")))


FIELDS = {
    **{field: _normalise_headings(headings) for field, headings in _HEADINGS.items()},
    **{f"name{n}": _normalise_headings(_ATTRIBUTE_NAME, n) for n in ATTRIBUTE_NUMBERS},
    **{f"value{n}": _normalise_headings(_ATTRIBUTE_VALUES, n) for n in ATTRIBUTE_NUMBERS},
}
