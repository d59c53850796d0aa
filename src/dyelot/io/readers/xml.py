"""Stream users' XML element by element, recording line numbers and refusing entities."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dyelot.errors import InputError

LINE_ATTRIBUTE = " line"
"""The added attribute with an element's line number. The space keeps it apart from real ones."""
PREFIX_ATTRIBUTE = " prefix"
"""The added attribute with an element's namespace prefix, which may be empty."""

_CHUNK_BYTES = 1 << 20
_PADDING_BYTES = 4096  # how many bytes after the end of a document are checked


def iter_elements(path: Path, file_name: str, tags: Collection[str]) -> Iterator[Element]:
    """Stream an XML file, and yield each outermost element whose tag is in `tags`.

    Namespace prefixes are stripped from tags. Each element gets two extra attributes, with its line
    number and its prefix. Raises `InputError` for invalid XML, and for entity declarations, which
    can expand without limit.
    """
    parser = expat.ParserCreate()
    finished: list[Element] = []
    builder = TreeBuilder()
    depth = 0  # the number of open elements within a requested element, itself included
    document_depth = 0  # the number of open elements in the whole document

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        """Start building an element, if it has a requested tag or is inside one that has."""
        nonlocal builder, depth, document_depth
        document_depth += 1
        prefix, _, tag = tag.rpartition(":")
        if depth or tag in tags:
            if not depth:
                builder = TreeBuilder()
            depth += 1
            builder.start(
                tag,
                attributes
                | {LINE_ATTRIBUTE: str(parser.CurrentLineNumber), PREFIX_ATTRIBUTE: prefix},
            )

    def on_end(tag: str) -> None:
        """Close the current element, and queue it if it is an outermost requested element."""
        nonlocal depth, document_depth
        document_depth -= 1
        if depth:
            depth -= 1
            element = builder.end(tag.rpartition(":")[2])
            if not depth:
                finished.append(element)

    def on_text(text: str) -> None:
        """Add text to the element that is being built, if there is one."""
        if depth:
            builder.data(text)

    def refuse_entity(*_: object) -> None:
        raise InputError(
            f"{file_name}, line {parser.CurrentLineNumber}: XML entities are not read, for safety. "
            "Export the file without <!ENTITY> declarations."
        )

    parser.StartElementHandler = on_start
    parser.EndElementHandler = on_end
    parser.CharacterDataHandler = on_text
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
            if document_depth or not _is_padding(file, parser.ErrorByteIndex):
                line = parser.ErrorLineNumber
                reason = str(error).partition(":")[0]
                raise InputError(
                    f"{file_name}, line {line}: the file is not valid XML ({reason}). "
                    "Correct that line, or export the file again."
                ) from None
            yield from finished


def _is_padding(file: BinaryIO, offset: int) -> bool:
    """Return whether only NUL bytes and line breaks follow `offset` in a file.

    i1Profiler, a colour measurement program, pads the end of its XML files in this way.
    """
    if offset <= 0:
        return False
    file.seek(offset)
    return not file.read(_PADDING_BYTES).strip(b"\0\r\n")
