"""Writes a HEIC photo as phones do: in a grid of tiles, turned by its properties, with EXIF data.

The boxes are those of ISO/IEC 23008-12.
"""

import struct
from collections.abc import Sequence

from PIL import Image


def box(kind: bytes, *parts: bytes) -> bytes:
    contents = b"".join(parts)
    return struct.pack(">I4s", 8 + len(contents), kind) + contents


def full_box(kind: bytes, *parts: bytes, version: int = 0, flags: int = 0) -> bytes:
    return box(kind, struct.pack(">I", version << 24 | flags), *parts)


def shorts(*values: int) -> bytes:
    return struct.pack(f">{len(values)}H", *values)


def find_box(file: bytes, kind: bytes) -> bytes:
    start = file.index(kind) - 4
    return file[start : start + int.from_bytes(file[start : start + 4])]


def grid_of(
    tiles: Sequence[bytes],
    side: int,
    size: tuple[int, int],
    turns: Sequence[bytes],
    orientation: int,
) -> bytes:
    """`tiles` are square HEIC files, line by line. `turns` are irot and imir boxes."""
    columns, rows = (-(-extent // side) for extent in size)
    exif = Image.Exif()
    exif[0x0112] = orientation
    items = [(b"hvc1", find_box(tile, b"mdat")[8:]) for tile in tiles]
    items += [
        (b"grid", bytes([0, 0, rows - 1, columns - 1]) + shorts(*size)),
        (b"Exif", struct.pack(">I", 6) + exif.tobytes()),
    ]
    # Items and properties count from 1. The top bit marks a property that a reader must apply.
    grid, essential = len(tiles) + 1, 0x80
    properties = [find_box(tiles[0], b"hvcC")]
    properties += [full_box(b"ispe", struct.pack(">II", *each)) for each in ((side, side), size)]
    uses = [[essential | 1, 2]] * len(tiles) + [
        [3, *(essential | 4 + n for n in range(len(turns)))]
    ]
    associations = [shorts(n) + bytes([len(use), *use]) for n, use in enumerate(uses, 1)]
    entries = [
        full_box(b"infe", shorts(n, 0), kind, b"\0", version=2, flags=int(n != grid))
        for n, (kind, _) in enumerate(items, 1)
    ]

    def header(offset: int) -> bytes:
        places = []
        for n, (_, data) in enumerate(items, 1):
            places.append(shorts(n, 0, 1) + struct.pack(">II", offset, len(data)))
            offset += len(data)
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + full_box(
            b"meta",
            full_box(b"hdlr", bytes(4), b"pict", bytes(13)),
            full_box(b"pitm", shorts(grid)),
            full_box(b"iinf", shorts(len(items)), *entries),
            full_box(
                b"iref",
                box(b"dimg", shorts(grid, len(tiles), *range(1, grid))),
                box(b"cdsc", shorts(grid + 1, 1, grid)),
            ),
            box(
                b"iprp",
                box(b"ipco", *properties, *turns),
                full_box(b"ipma", struct.pack(">I", len(uses)), *associations),
            ),
            full_box(b"iloc", b"\x44\0", shorts(len(items)), *places),
        )

    return header(len(header(0)) + 8) + box(b"mdat", *(data for _, data in items))
