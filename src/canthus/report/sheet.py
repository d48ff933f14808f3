"""A contact sheet of many scans."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

from PIL import Image

from canthus.report.page import render
from canthus.report.picture import png_bytes, stacked, text_block

THUMBNAIL_PIXELS = 220
_COLUMNS = 4


class Card(NamedTuple):
    lines: list[str]
    is_doubtful: bool
    png: bytes


def sheet_page(cards: Sequence[Card]) -> bytes:
    return render("sheet.html", title=f"{len(cards)} scans", cards=cards, encode=b64encode).encode()


def sheet_picture(cards: Sequence[Card]) -> bytes:
    width, rows = 2 * THUMBNAIL_PIXELS, []
    for start in range(0, len(cards), _COLUMNS):
        tiles = []
        for card in cards[start : start + _COLUMNS]:
            thumbnail = (
                Image.open(BytesIO(card.png)) if card.png else Image.new("RGB", (width, THUMBNAIL_PIXELS), "white")
            )
            tiles.append(
                stacked([thumbnail, text_block(card.lines, width, "#c0201e" if card.is_doubtful else "black")])
            )
        rows.append(Image.new("RGB", (width * len(tiles), max(tile.height for tile in tiles) + 12), "white"))
        for column, tile in enumerate(tiles):
            rows[-1].paste(tile, (column * width, 0))
    return png_bytes(stacked(rows))
