"""What PDF/A does not allow: characters that no font has, colour fonts, and CMYK pictures."""

import unicodedata
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from io import BytesIO
from typing import Any

from PIL import Image, UnidentifiedImageError
from weasyprint.urls import URLFetcher, URLFetcherResponse

from audit.common import prose

CHART = "chart:"
type Pictures = Callable[[], Mapping[str, bytes]]  # waits for the charts, and gives each by its key

_EAST_ASIAN = {"CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH"}
_EMOJI_JOINERS = "\u200d\ufe0f\u20e3"


class EmbeddedOnly(URLFetcher):  # type: ignore[misc]
    """Gives the charts and what a page holds itself, with CMYK pictures as RGB."""

    def __init__(self) -> None:
        super().__init__(allowed_protocols={"data"})
        self.pictures: Pictures = dict

    def fetch(self, url: str, headers: Any = None) -> Any:
        if url.startswith(CHART):
            return URLFetcherResponse(url, self.pictures()[url.removeprefix(CHART)], {"Content-Type": "image/jpeg"})
        response = super().fetch(url, headers)
        content = response.read()
        with suppress(UnidentifiedImageError):
            if (picture := Image.open(BytesIO(content))).mode == "CMYK":
                picture.convert("RGB").save(file := BytesIO(), "PNG")
                return URLFetcherResponse(url, file.getvalue(), {"Content-Type": "image/png"})
        return URLFetcherResponse(url, content, response.headers)


def in_colour_fonts(document: Any) -> set[str]:
    """The characters of a written document that were drawn as pictures."""
    fonts = (font for font in document.fonts.values() if font.png or font.svg or font.colr)
    drawn = {letter for font in fonts for text in font.to_unicode.values() for letter in text if not letter.isascii()}
    return drawn.union(_EMOJI_JOINERS) if drawn else drawn


def as_codes(page: str, characters: Collection[str]) -> str:
    return (
        page.translate({ord(each): "" if each in _EMOJI_JOINERS else f"[U+{ord(each):04X}]" for each in characters})
        if characters
        else page
    )


def missing_fonts(characters: Collection[str]) -> str:
    """A sentence for the reader of the PDF, and for whoever made it."""
    shown = sorted(set(characters) - set(_EMOJI_JOINERS))
    if not shown:
        return ""
    fonts = prose.listing(dict.fromkeys(map(_font_for, shown)))
    return (
        f"The PDF shows {prose.count(len(shown), 'character')} as a code, such as U+{ord(shown[0]):04X}, for want of "
        f"a font that PDF/A allows. Install {fonts}, and run `audit render`."
    )


def _font_for(character: str) -> str:
    script = unicodedata.name(character, "").partition(" ")[0].partition("-")[0]
    if script in _EAST_ASIAN:
        return "Noto Sans CJK"
    if unicodedata.category(character)[0] in "LMN":
        return f"Noto Sans {script.title()}"
    return "Symbola" if script else "the font that has your private characters"
