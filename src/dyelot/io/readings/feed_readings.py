"""The readings that a feed has for its headers, as its loads have changed them one by one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

from dyelot.errors import InputError, suggest_choice
from dyelot.io.readers.dates import looks_like_dates
from dyelot.io.readings.flags import flag, map_flag
from dyelot.io.readings.reading import Reading, Sources
from dyelot.io.readings.sql import parse_expression
from dyelot.io.readings.vocabulary import Vocabulary
from dyelot.io.readings.words import text_key

HeaderKey = tuple[str, ...]
"""A header's headings in one spelling and in sorted order, without those that are dates."""


class ReadingChange(BaseModel):
    """What one load changed in the reading for one header. It is stored with the load's run."""

    header: HeaderKey
    reset: bool = False
    given: Reading = Reading()
    proposed: Reading = Reading()


class StoredReading(NamedTuple):
    """The reading for one header, as what the user gave and what dyelot proposed besides."""

    given: Reading
    proposed: Reading

    def combined(self) -> Reading:
        """Return the whole reading."""
        return self.given.updated_with(self.proposed)


_NO_READING = StoredReading(Reading(), Reading())


class FeedReadings:
    """A feed's stored readings, together with the flags of the load in progress."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        flags: Reading,
        earlier_changes: Iterable[Mapping[str, Any]] = (),
        *,
        reset: bool = False,
    ) -> None:
        """`earlier_changes` are those of the feed's loads so far. With `reset`, none is used."""
        fields = [name for name, field in vocabulary.fields.items() if not field.hint]
        for field in flags.map:
            if field not in fields:
                raise InputError(f"--map: unknown field {field!r}. {suggest_choice(field, fields)}")
        self.vocabulary = vocabulary
        self.flags = flags
        self.changes: list[ReadingChange] = []
        """What the load in progress has changed so far."""
        self._stored: dict[HeaderKey, StoredReading] = {}
        for change in () if reset else earlier_changes:
            self._apply(ReadingChange.model_validate(change))
        self._reset = reset

    def candidates(self) -> list[tuple[HeaderKey, Reading]]:
        """Return each stored header with the reading that it would now get, the latest first."""
        return [(key, self.for_header(key).combined()) for key in reversed(self._stored)]

    def has_header(self, key: HeaderKey) -> bool:
        """Return whether a file with this header has been loaded into the feed."""
        return key in self._stored

    def for_header(self, key: HeaderKey) -> StoredReading:
        """Return the reading for a header, with the flags of this load on top.

        If an export has gained or lost a few columns, the new header starts from `inherited`.
        """
        stored = self._stored.get(key) or self.inherited(key)
        return self._with_flags(stored, self.flags.changes_from(stored.given))

    def inherited(self, key: HeaderKey) -> StoredReading:
        """Return what a new header keeps from the latest header that is much like it.

        It keeps the date order, the decimal mark, and every flag whose columns it still has.
        """
        given, proposed = self._most_alike(key)
        kept = given.model_copy(deep=True)
        kept.map = {
            field: sources
            for field, sources in given.map.items()
            if all(_has_columns_of(source, key) for source in sources)
        }
        kept.ignore = tuple(heading for heading in given.ignore if text_key(heading) in key)
        kept.where = given.where if _has_columns_of(given.where or "", key) else None
        return StoredReading(
            kept, Reading(date_order=proposed.date_order, decimal=proposed.decimal)
        )

    def lapsed_flags(self, key: HeaderKey) -> list[str]:
        """Return the earlier flags that a new header cannot keep, as it lacks their columns."""
        given, kept = self._most_alike(key).given, self.for_header(key).given
        lapsed = [
            map_flag(field, source)
            for field, sources in given.map.items()
            for source in sources
            if kept.map.keys().isdisjoint(self.vocabulary.alternatives_to(field))
        ]
        return lapsed + ([flag("where", given.where)] if given.where and not kept.where else [])

    def _most_alike(self, key: HeaderKey) -> StoredReading:
        """Return the reading of the latest header that shares most of its columns with this one."""
        for old in reversed(self._stored):
            shared = len(set(old) & set(key))
            if shared == len(old) or 2 * shared > max(len(old), len(key)):
                return self._stored[old]
        return _NO_READING

    def remember(self, key: HeaderKey, reading: Reading) -> None:
        """Keep the reading with which a file was read, for later files with the same header."""
        start, is_new = self.for_header(key), key not in self._stored
        change = ReadingChange(
            header=key,
            reset=self._reset and is_new,
            given=start.given.changes_from(self._stored.get(key, _NO_READING).given),
            proposed=reading.changes_from(start.given if is_new else start.combined()),
        )
        if is_new or change.given.decisions() or change.proposed.decisions():
            self.changes.append(change)
            self._apply(change)

    def _apply(self, change: ReadingChange) -> None:
        """Update the stored reading for the change's header, and make it the latest."""
        stored = self._stored.pop(change.header, _NO_READING)
        given, proposed = self._with_flags(_NO_READING if change.reset else stored, change.given)
        self._stored[change.header] = StoredReading(given, proposed.updated_with(change.proposed))

    def _with_flags(self, stored: StoredReading, flags: Reading) -> StoredReading:
        """Return a stored reading with new flags added, and without whatever they replace."""
        given, proposed = (self._without_replaced(part, flags) for part in stored)
        return StoredReading(given.updated_with(flags), proposed)

    def _without_replaced(self, reading: Reading, flags: Reading) -> Reading:
        """Return a reading without the decisions that new flags make afresh.

        A flag for a field replaces the field's alternatives too, and any other use of its column.
        """
        fields = {other for name in flags.map for other in self.vocabulary.alternatives_to(name)}
        columns = _keys_of(source for sources in flags.map.values() for source in sources)
        columns |= _keys_of(flags.ignore)

        def still_holds(field: str, sources: Sources) -> bool:
            return field not in fields and columns.isdisjoint(_keys_of(sources))

        kept = reading.decisions()
        for name, value in flags.decisions().items():
            if isinstance(value, dict):
                kept[name] = {k: v for k, v in getattr(reading, name).items() if k not in value}
            elif name not in ("ignore", "skip_sheets"):
                kept.pop(name, None)
        kept["map"] = {field: own for field, own in reading.map.items() if still_holds(field, own)}
        return Reading(**kept)


def header_key(header: Sequence[str]) -> HeaderKey:
    """Return what identifies a header. Dates are left out, since a new week may add a column."""
    headings = [heading for heading in header if heading]
    with_digits = [heading for heading in headings if any(map(str.isdigit, heading))]
    is_date = (
        dict(zip(with_digits, looks_like_dates(with_digits), strict=True)) if with_digits else {}
    )
    return tuple(sorted({text_key(heading) for heading in headings if not is_date.get(heading)}))


def _keys_of(headings: Iterable[str]) -> set[str]:
    return set(map(text_key, headings))


def _has_columns_of(source: str, key: HeaderKey) -> bool:
    """Return whether a header has the column, or all the columns of the SQL, in `source`."""
    if text_key(source) in key or text_key(source.partition(".")[2]) in key:
        return True
    try:
        parse_expression(source, key)
    except InputError:
        return False
    return True
