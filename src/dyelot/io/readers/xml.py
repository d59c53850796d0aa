"""Read users' XML element by element, with no entities, and knowing each element's line."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dyelot.errors import InputError

LINE = " line"
"""The attribute that holds an element's line. No real attribute has a space in its name."""
PREFIX = " prefix"
"""The attribute that holds an element's namespace prefix, which may be empty."""

_CHUNK_BYTES = 1 << 20
_PADDING_BYTES = 4096  # how much of what follows a document is looked at


def elements(path: Path, name: str, tags: Collection[str]) -> Iterator[Element]:
    """Yield each outermost element with one of `tags`. Tags lose their namespace prefix."""
    parser = expat.ParserCreate()
    finished: list[Element] = []
    builder = TreeBuilder()
    depth = 0  # open elements within a wanted one, itself included
    opened = 0  # open elements in the whole document

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal builder, depth, opened
        opened += 1
        prefix, _, tag = tag.rpartition(":")
        if depth or tag in tags:
            if not depth:
                builder = TreeBuilder()
            depth += 1
            builder.start(tag, attributes | {LINE: str(parser.CurrentLineNumber), PREFIX: prefix})

    def end(tag: str) -> None:
        nonlocal depth, opened
        opened -= 1
        if depth:
            depth -= 1
            element = builder.end(tag.rpartition(":")[2])
            if not depth:
                finished.append(element)

    def data(text: str) -> None:
        if depth:
            builder.data(text)

    def refuse_entity(*_: object) -> None:
        raise InputError(f"{name}, line {parser.CurrentLineNumber}: XML entities are not read")

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = data
    parser.EntityDeclHandler = refuse_entity
    parser.buffer_text = True
    with path.open("rb") as file:
        try:
            while chunk := file.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                yield from finished
                finished.clear()
            parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            if opened or not _is_padding(file, parser.ErrorByteIndex):
                line = parser.ErrorLineNumber
                why = str(error).partition(":")[0]
                raise InputError(f"{name}, line {line}: this is not valid XML ({why})") from None
            yield from finished


def _is_padding(file: BinaryIO, offset: int) -> bool:
    """Whether only NUL bytes follow a document that ends at `offset`, as i1Profiler writes it."""
    if offset <= 0:
        return False
    file.seek(offset)
    return not file.read(_PADDING_BYTES).strip(b"\0\r\n")
