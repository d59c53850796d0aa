"""Load the headings, status words and presets of one kind of load from the files in `data/`."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Literal

from dyelot.io.readers.fields import normalise_heading
from dyelot.io.readings.words import Phrases, split_list, text_key

CellType = Literal["text", "id", "word", "flag", "date", "count", "amount"]
"""How a field's cells are parsed. A `word` has few distinct values, and a `flag` says yes or no."""


@dataclass(frozen=True)
class Field:
    """Something that a table may have a column for, such as a price. See `data/common.toml`."""

    type: CellType = "text"
    several: bool = False
    """Whether the field may be read from several columns at once."""
    hint: bool = False
    """Whether its column only helps to propose another field's source, and is not read itself."""
    headings: str = ""
    core: str = ""
    extra: str = ""
    weak: str = ""

    @cached_property
    def extra_words(self) -> frozenset[str]:
        """The words that may stand beside a core phrase in a heading."""
        return frozenset(map(text_key, split_list(self.extra)))


@dataclass(frozen=True)
class Preset:
    """The reading of one vendor's export. See `data/sales_presets.toml`."""

    name: str
    marks: list[list[str]]
    map: dict[str, list[str]] = field(default_factory=dict)
    columns: dict[str, list[str]] = field(default_factory=dict)
    meanings: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)
    excluded: str = ""
    """Completes "3 rows" for those that the field `exclude` leaves out."""
    other_types: str | None = None
    """What a row type means if the vocabulary does not know it."""
    repeats: Literal["add"] | None = None
    locations_after: str = ""
    """A heading after which every column holds one location's stock."""
    location_prefix: str = ""
    """What the heading of each location's column of stock starts with."""
    code: str = ""
    """The name of a function for what SQL on single rows cannot do. It is given the `columns`."""
    refusal: str = ""
    """Why such a file cannot be read, and which to export instead."""


class Vocabulary:
    """The fields, word lists and presets of sales, stock or listings."""

    def __init__(self, kind: str) -> None:
        common, own = _read_data("common"), _read_data(kind)
        self.kind = kind
        self.fields = {
            name: Field(**common["fields"].get(name, {}) | own["fields"].get(name, {}))
            for name in own["fields"] | common["fields"]
        }
        self.alternatives: list[list[str]] = own.get("alternatives", [])
        self.counting_meaning: str = own["counts"]
        """The meaning of a row that counts as it stands, such as "sale"."""
        self._word_lists: dict[str, str] = {
            name: f"{common['words'].get(name, '')}, {own['words'].get(name, '')}"
            for name in common["words"] | own["words"]
        }
        self._phrases: dict[str, Phrases] = {}
        self.statuses = _groups_by_key(common["statuses"] | own["statuses"])
        """The group of each status phrase, such as "sale" or "filler", by the phrase's key."""
        undone = {key: group for key, group in self.statuses.items() if group != "sale"}
        self.types = undone | _groups_by_key(own.get("types", {}))
        """The same for the types of rows."""

    def words(self, name: str) -> Phrases:
        """Return one of the lists under `[words]`. A list that this kind lacks is empty."""
        if name not in self._phrases:
            self._phrases[name] = Phrases(self._word_lists.get(name, ""))
        return self._phrases[name]

    def word_list(self, name: str) -> list[str]:
        """Return one of the lists under `[words]`, as it is written."""
        return split_list(self._word_lists.get(name, ""))

    def alternatives_to(self, field_name: str) -> list[str]:
        """Return a field together with those that a reading may use in its place."""
        return next((group for group in self.alternatives if field_name in group), [field_name])

    @cached_property
    def presets(self) -> list[Preset]:
        """The vendors' presets, in the order in which they are tried."""
        return [Preset(**preset) for preset in _read_data(f"{self.kind}_presets")["presets"]]

    @cached_property
    def heading_index(self) -> dict[str, dict[str, dict[str, int]]]:
        """For the lists `headings`, `core` and `weak`: each phrase's fields, with its rank."""
        index: dict[str, dict[str, dict[str, int]]] = {"headings": {}, "core": {}, "weak": {}}
        for name, definition in self.fields.items():
            for list_name, phrases in index.items():
                for rank, phrase in enumerate(split_list(getattr(definition, list_name))):
                    phrases.setdefault(text_key(phrase), {}).setdefault(name, rank)
        return index


@cache
def load_vocabulary(kind: str) -> Vocabulary:
    """Return the vocabulary of a kind of load: "sales", "stock" or "catalogue"."""
    return Vocabulary(kind)


def usual_headings(file: str, table: str, numbers: Sequence[int] = ()) -> dict[str, str]:
    """Return a table of headings from a data file, in the form that `Fields` takes.

    A field whose name has a `#` is repeated for each of `numbers`, with that number for every `#`.
    """
    return {
        name.replace("#", number): " ".join(
            map(normalise_heading, split_list(text.replace("#", number)))
        )
        for name, text in _read_data(file)[table].items()
        for number in (map(str, numbers) if "#" in name else [""])
    }


@cache
def _read_data(name: str) -> dict[str, Any]:
    """Return the contents of the TOML file with this name in `data/`."""
    path = files("dyelot.io.readings").joinpath("data", f"{name}.toml")
    return tomllib.loads(path.read_text(encoding="utf-8"))


def _groups_by_key(lists: Mapping[str, str]) -> dict[str, str]:
    """Map the key of each phrase to the name of the last list that has it."""
    return {text_key(phrase): name for name, text in lists.items() for phrase in split_list(text)}
