"""Writes `snowlay/keywords.py` from the options that the installed engine describes."""

from pathlib import Path

import snowlay

OUTPUT_PATH = Path(__file__).parent / "python/snowlay/keywords.py"
HEADER = '''"""The types of keyword arguments. `write_keywords.py` writes this file from `snowlay.options`."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal, TypedDict
'''
CLASSES = [
    ("Settings", "TypedDict", snowlay.options("cover")),
    ("View", "TypedDict", snowlay.options("view")),
    ("Terrain", "TypedDict", snowlay.options("terrain")),
    ("DiamondSquare", "Terrain", snowlay.options("diamond_square")),
    ("Contours", "Terrain", snowlay.options("contours")),
    ("Heightmap", "Terrain", snowlay.options("heightmap")),
    ("Planet", "Terrain", snowlay.options("planet")),
]
TYPES = {
    "switch": "bool",
    "length": "float | str",
    "angle": "float | str",
    "time": "float | str",
    "count": "int",
    "number": "float",
    "path": "str | PathLike[str]",
    "text": "str",
    "other": "float | str | Sequence[float | str]",
}


def format_annotation(option: snowlay.Option) -> str:
    choices = ", ".join(f'"{choice}"' for choice in option.choices)
    item_type = f"Literal[{choices}]" if choices else TYPES[option.kind]
    return f"{item_type} | Sequence[{item_type}] | None" if option.repeats else f"{item_type} | None"


def generate_source() -> str:
    classes = [
        f"\n\nclass {name}({base}, total=False):\n"
        + "".join(f"    {option.name}: {format_annotation(option)}\n" for option in options.values())
        for name, base, options in CLASSES
    ]
    return HEADER + "".join(classes)


if __name__ == "__main__":
    OUTPUT_PATH.write_text(generate_source(), encoding="utf-8")
