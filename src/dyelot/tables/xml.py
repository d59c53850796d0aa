"""Read users' XML element by element, with no entities, and knowing each element's line."""

from collections.abc import Collection, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dyelot.errors import InputError

LINE = " line"
"""The attribute that holds an element's line. No real attribute has a space in its name."""


def elements(path: Path, name: str, tags: Collection[str]) -> Iterator[Element]:
    """Yield each outermost element with one of `tags`. Tags lose their namespace prefix."""
    parser = expat.ParserCreate()
    finished: list[Element] = []
    builder, depth, opened = TreeBuilder(), 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal builder, depth, opened
        opened += 1
        tag = tag.rpartition(":")[2]
        if depth or tag in tags:
            builder = builder if depth else TreeBuilder()
            depth += 1
            builder.start(tag, attributes | {LINE: str(parser.CurrentLineNumber)})

    def end(tag: str) -> None:
        nonlocal depth, opened
        opened -= 1
        if depth:
            depth -= 1
            element = builder.end(tag.rpartition(":")[2])
            if not depth:
                finished.append(element)

    def refuse(*_: object) -> None:
        raise InputError(f"{name}, line {parser.CurrentLineNumber}: XML entities are not read")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda text: builder.data(text) if depth else None
    parser.EntityDeclHandler, parser.buffer_text = refuse, True
    with path.open("rb") as file:
        try:
            while chunk := file.read(1 << 20):
                parser.Parse(chunk)
                yield from finished
                finished.clear()
            parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            file.seek(max(parser.ErrorByteIndex, 0))
            if opened or not parser.ErrorByteIndex > 0 or file.read(4096).strip(b"\0\r\n"):
                line, why = parser.ErrorLineNumber, str(error).partition(":")[0]
                raise InputError(f"{name}, line {line}: this is not valid XML ({why})") from None
            yield from finished  # only NUL bytes follow the document, as i1Profiler writes it
