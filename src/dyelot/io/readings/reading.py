"""A reading: everything that says how one feed's exports are turned into lines or counts."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, field_validator

from dyelot.io.readings.words import split_words
from dyelot.settings import DateOrder, DecimalMark, FeedSettings

Sources = tuple[str, ...]
"""The headings or SQL expressions that a field is read from. Empty means that it has none."""


class Reading(BaseModel):
    """How a feed's exports are read. Each attribute is the setting of the same name.

    A field that `map` lacks, and an attribute that is None, have not been decided yet.
    """

    map: dict[str, Sources] = {}
    meanings: dict[str, str] = {}
    fill_down: dict[str, bool] = {}
    where: str | None = None
    ignore: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    skip_sheets: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    currency: str | None = None
    subtotals: bool | None = None
    repeats: Literal["check", "add"] | None = None

    @field_validator("map", mode="before")
    @classmethod
    def _as_sources(cls, sources: Mapping[str, Any]) -> dict[str, Sources]:
        """Accept a single heading in place of a list, and "" for no column."""
        return {
            field: tuple(filter(None, [value] if isinstance(value, str) else value))
            for field, value in sources.items()
        }

    @field_validator("meanings")
    @classmethod
    def _in_one_spelling(cls, meanings: Mapping[str, str]) -> dict[str, str]:
        return {status_key(word): meaning for word, meaning in meanings.items()}

    @classmethod
    def from_settings(cls, settings: FeedSettings) -> Self:
        """Return the part of a reading that the user's flags and config give."""
        return cls(**settings.model_dump(include=set(cls.model_fields)))

    def decisions(self) -> dict[str, Any]:
        """Return the attributes that have been decided, by name."""
        return self.model_dump(exclude_defaults=True)

    def updated_with(self, other: "Reading") -> "Reading":
        """Return this reading with another's decisions on top. Tables and lists to skip add up."""
        merged = self.decisions()
        for name, value in other.decisions().items():
            if isinstance(value, dict):
                value = getattr(self, name) | value
            elif name in ("ignore", "skip_sheets"):
                value = tuple(dict.fromkeys(getattr(self, name) + value))
            merged[name] = value
        return Reading(**merged)

    def changes_from(self, earlier: "Reading") -> "Reading":
        """Return the decisions of this reading that an earlier one lacks or has otherwise."""
        changes: dict[str, Any] = {}
        for name, value in self.decisions().items():
            before = getattr(earlier, name)
            if isinstance(value, dict):
                changes[name] = {
                    key: item for key, item in value.items() if before.get(key) != item
                }
            elif value != before:
                changes[name] = value
        return Reading(**changes)

    def to_toml(self, section: str) -> str:
        """Return the reading as a section of a job's config file."""
        decisions = self.decisions()
        tables = {name: value for name, value in decisions.items() if isinstance(value, dict)}
        lines = [f"[{section}]"]
        lines += [_toml_line(name, decisions[name]) for name in decisions if name not in tables]
        for name, table in tables.items():
            lines.append(f"[{section}.{name}]")
            lines += [_toml_line(key, _as_written(value)) for key, value in table.items()]
        return "\n".join(lines)


def status_key(word: str) -> str:
    """Return the spelling under which a reading keeps a status: `Not_Paid` gives `not paid`."""
    return " ".join(split_words(word)) or word.strip()


def _as_written(value: Any) -> Any:
    """Return a field's sources as a user would write them: a list only if there are several."""
    return "".join(value) if isinstance(value, tuple) and len(value) < 2 else value


def _toml_line(key: str, value: Any) -> str:
    """Return `key = value` in TOML, whose texts, lists and booleans are written as in JSON."""
    if not re.fullmatch(r"\w+", key, re.ASCII):
        key = json.dumps(key, ensure_ascii=False)
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
