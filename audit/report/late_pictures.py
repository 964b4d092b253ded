"""Pictures that WeasyPrint can lay out before they are drawn, so that the two jobs run side by side."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import pydyf  # type: ignore[import-untyped]


@dataclass(frozen=True)
class LatePicture:
    """Stands in WeasyPrint's image cache, with the three methods that it calls on its own RasterImage."""

    id: str
    ratio: float
    png: Callable[[], bytes]  # with a palette, and a byte for each pixel

    def get_intrinsic_size(self, *_: object) -> tuple[float, float, float]:
        return self.ratio, 1, self.ratio

    def draw(self, stream: Any, width: float, height: float, _: object) -> None:
        # PDF/A forbids interpolation.
        name = stream.add_image(self, interpolate=False, ratio=1)
        stream.transform(width, 0, 0, -height, 0, height)
        stream.draw_x_object(name)

    def get_x_object(self, *_: object) -> Any:
        """PDF reads a PNG's compressed rows as they are."""
        chunks = list(_chunks(self.png()))
        width, height = struct.unpack_from(">II", dict(chunks)[b"IHDR"])
        palette = dict(chunks)[b"PLTE"]
        description = {
            "Type": "/XObject",
            "Subtype": "/Image",
            "Width": width,
            "Height": height,
            "ColorSpace": pydyf.Array(["/Indexed", "/DeviceRGB", len(palette) // 3 - 1, f"<{palette.hex()}>"]),
            "BitsPerComponent": 8,
            "Filter": "/FlateDecode",
            "DecodeParms": pydyf.Dictionary({"Predictor": 15, "Columns": width}),
        }
        return pydyf.Stream([b"".join(content for kind, content in chunks if kind == b"IDAT")], description)


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 8  # past the signature
    while start < len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        yield kind, png[start + 8 : start + 8 + length]
        start += length + 12
