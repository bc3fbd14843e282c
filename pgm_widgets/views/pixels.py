"""SVG as PNG and PDF, with no browser. The renderer brings its own Latin, Greek and Cyrillic font.

This file imports nothing of the package, so that it also starts quickly as a program.
"""

import os
import re
import subprocess
import sys
from io import BytesIO
from math import sqrt

_SHARPEST = 2.0
_MOST_IN_FILE, _MOST_IN_NOTEBOOK = 2**26, 2**21
_LONGEST_SIDE = 30_000


def size(svg: str) -> tuple[float, float]:
    width, height = (re.search(rf'\s{name}="([\d.]+)', svg) for name in ("width", "height"))
    assert width and height
    return max(float(width[1]), 1), max(float(height[1]), 1)


def pdf(svg: str) -> bytes:
    """One page of the picture's size, in vectors, with its fonts embedded."""
    import vl_convert

    return vl_convert.svg_to_pdf(svg)


def png(svg: str, most_pixels: int = _MOST_IN_FILE) -> bytes:
    """At twice the picture's size, or as near to that as `most_pixels` allows."""
    import vl_convert

    width, height = size(svg)
    scale = min(_SHARPEST, sqrt(most_pixels / (width * height)), _LONGEST_SIDE / max(width, height))
    return vl_convert.svg_to_png(svg, scale=scale)


def small_png(svg: str) -> bytes:
    """In 256 colours, for a notebook to hold."""
    import numpy as np
    from PIL import Image

    image, packed = Image.open(BytesIO(png(svg, _MOST_IN_NOTEBOOK))).convert("RGBA"), BytesIO()
    # A drawing is mostly runs of one colour, so only the first pixel of each is looked up.
    pixels = np.frombuffer(image.tobytes(), np.uint32)
    starts = np.append(0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1)
    runs = Image.frombytes("RGBA", (len(starts), 1), pixels[starts].tobytes()).convert("RGB")
    # The quicker octree would tint the white paper.
    runs = runs.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    indices = np.repeat(np.asarray(runs), np.diff(starts, append=len(pixels)))
    small = Image.frombytes("P", image.size, indices.tobytes())
    small.putpalette(runs.getpalette() or ())
    small.save(packed, "PNG")
    return packed.getvalue()


def small_png_aside(svg: str) -> bytes:
    """The same from another process: the renderer holds the GIL, and a click would have to wait."""
    command = [sys.executable, "-P", __file__]
    return subprocess.run(command, input=svg.encode(), capture_output=True, check=True).stdout


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # The next click goes first.
    sys.stdout.buffer.write(small_png(sys.stdin.buffer.read().decode()))
