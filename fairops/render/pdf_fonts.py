"""Small copies of the plots' fonts, for PDF files.

matplotlib cuts the whole font down anew for each PDF, which takes four times as long as drawing it.
"""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

_LETTERS = frozenset([*map(chr, range(32, 127)), *"−–’“”…±×"])


@contextmanager
def small_fonts(figure: Figure) -> Iterator[None]:
    """Set a figure's labels in the small copies for a while, if those have all their letters."""
    labels = figure.findobj(Text)
    if not all(_LETTERS.issuperset(label.get_text()) for label in labels):
        labels = []
    fonts = [label.get_fontproperties() for label in labels]
    for font, file in zip(fonts, [_small_copy(str(findfont(font))) for font in fonts], strict=True):
        font.set_file(file)
    try:
        yield
    finally:
        for font in fonts:
            font.set_file(None)


@cache
def _small_copy(source: str) -> str:
    folder = tempfile.mkdtemp(prefix="fairops-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    unused = ["GDEF", "GPOS", "GSUB", "MATH", "FFTM"]
    options = subset.Options(drop_tables=unused, legacy_kern=True, hinting=False, font_number=0)
    cutter, path = subset.Subsetter(options), str(Path(folder, Path(source).name))
    cutter.populate(text="".join(_LETTERS))
    with subset.load_font(source, options) as font:
        cutter.subset(font)
        font.save(path)
    return path
