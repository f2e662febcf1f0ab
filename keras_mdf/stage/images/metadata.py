"""The metadata that an output keeps. It is a short list, so a GPS position is never copied."""

import html
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import Base as Tag

INCH, CENTIMETRE = 2, 3  # EXIF's resolution units
MAX_DPI = 65535  # what JPEG can hold
MAX_LETTERS = 2000  # so that each block fits a JPEG segment
NAMESPACES = {
    "dc": "http://purl.org/dc/elements/1.1/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
}
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{rdf}">'
    '<rdf:Description rdf:about="" xmlns:dc="{dc}">{fields}</rdf:Description></rdf:RDF></x:xmpmeta>'
)
XMP_FIELDS = {
    "Author": "<dc:creator><rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq></dc:creator>",
    "Copyright": (
        '<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:rights>'
    ),
}
type Credit = tuple[str, str]
"""An author and a copyright notice. Either may be empty."""


@dataclass(frozen=True)
class Metadata:
    """Bytes that were not UTF-8 are held as surrogates, so that EXIF gets them back unchanged."""

    dpi: tuple[float, float] | None = None
    author: str = ""
    copyright: str = ""

    def exif(self, software: str) -> bytes:
        exif = Image.Exif()
        texts = {Tag.Software: software, Tag.Artist: self.author, Tag.Copyright: self.copyright}
        exif.update({tag: t.encode(errors="surrogateescape") for tag, t in texts.items() if t})
        if self.dpi:
            exif[Tag.XResolution], exif[Tag.YResolution] = self.dpi
            exif[Tag.ResolutionUnit] = INCH
        return exif.tobytes()

    def texts(self) -> dict[str, str]:
        """Return the credits that can be written as Unicode, under PNG's names for them."""
        texts = {"Author": self.author, "Copyright": self.copyright}
        return {name: t for name, t in texts.items() if t and "".join(t.split()).isprintable()}

    def xmp(self) -> bytes:
        fields = "".join(XMP_FIELDS[k].format(html.escape(t)) for k, t in self.texts().items())
        return XMP.format(fields=fields, **NAMESPACES).encode() if fields else b""


def read_metadata(image: Image.Image) -> Metadata:
    """Take each credit from the first block that has it. A damaged block is passed over."""
    readers: list[Callable[[Image.Image], Credit]] = [_xmp, _exif, _iptc, _png_text]
    author, notice, dpi = "", "", None
    for reader in readers:
        with suppress(Exception):  # parsers raise many kinds, and the photo itself is sound
            found = [text.strip("\0 \t\r\n")[:MAX_LETTERS] for text in reader(image)]
            author, notice = author or found[0], notice or found[1]
    with suppress(Exception):
        dpi = _dpi(image)
    return Metadata(dpi, author, notice)


def _dpi(image: Image.Image) -> tuple[float, float] | None:
    if not (dpi := image.info.get("dpi")):
        exif = image.getexif()
        scale = {INCH: 1, CENTIMETRE: 2.54}[exif.get(Tag.ResolutionUnit, INCH)]
        dpi = scale * exif[Tag.XResolution], scale * exif[Tag.YResolution]
    across, down = (round(float(value), 2) for value in dpi)
    # Pillow gives 1 for a TIFF that states none.
    return (across, down) if 1 < across <= MAX_DPI and 1 < down <= MAX_DPI else None


def _xmp(image: Image.Image) -> Credit:
    if not (packet := image.info.get("xmp")):
        return "", ""
    from xml.etree import ElementTree

    root = ElementTree.fromstring(packet.rstrip(b"\0"))
    creators = root.iterfind(".//dc:creator//rdf:li", NAMESPACES)
    notice = root.findtext(".//dc:rights//rdf:li", "", NAMESPACES)
    return "; ".join(creator.text for creator in creators if creator.text), notice


def _exif(image: Image.Image) -> Credit:
    exif = image.getexif()
    # Pillow reads these bytes as Latin-1, but cameras and editors write UTF-8.
    author, notice = (exif.get(tag, "").encode("latin-1") for tag in (Tag.Artist, Tag.Copyright))
    return _text(author), _text(notice)


def _iptc(image: Image.Image) -> Credit:
    records = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    author, notice = (
        b"; ".join(value) if isinstance(value, list) else value or b""
        for value in (records.get((2, 80)), records.get((2, 116)))
    )
    return _text(author), _text(notice)


def _png_text(image: Image.Image) -> Credit:
    return str(image.info.get("Author", "")), str(image.info.get("Copyright", ""))


def _text(stored: bytes) -> str:
    return stored.decode(errors="surrogateescape")
