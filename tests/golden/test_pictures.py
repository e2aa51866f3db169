import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from shiftpair_golden.data.pictures import read_ink
from shiftpair_golden.errors import InputError
from shiftpair_golden.nist.raster import box_and_scale

SEVEN = np.array([(0.3, 0.25), (0.7, 0.25), (0.45, 0.8)])


def drawn(size=(200, 200), pen=0.075, paper=255, ink=0, mode="L"):
    image = Image.new(mode, size, paper)
    side = min(size)
    line = list(map(tuple, SEVEN * side))
    ImageDraw.Draw(image).line(line, ink, max(1, round(pen * side)), joint="curve")
    return image


def photographed():
    """A thin pen on grey paper, with uneven light, noise and specks."""
    image = drawn((3000, 2000), pen=0.008, paper=200, ink=60)
    ImageDraw.Draw(image).ellipse((2700, 1800, 2712, 1812), 40)
    light = np.linspace(0.6, 1.2, 3000)
    noise = np.random.default_rng(0).normal(0, 6, (2000, 3000))
    return Image.fromarray((np.asarray(image) * light + noise).clip(0, 255).astype(np.uint8))


def tightly_cropped():
    return drawn().crop(ImageOps.invert(drawn()).getbbox())


FORMS = {
    "light on dark.png": lambda: drawn(paper=0, ink=255),
    "compressed.JPG": drawn,
    "tiny.png": lambda: drawn().resize((28, 28), Image.Resampling.LANCZOS),
    "faint.png": lambda: drawn(paper=230, ink=190),
    "blue on yellow.png": lambda: drawn(paper="yellow", ink="blue", mode="RGB").convert("P"),
    "black on nothing.png": lambda: drawn(paper=(0, 0, 0, 0), ink="black", mode="RGBA"),
    "white on nothing.png": lambda: drawn(paper=(255, 255, 255, 0), ink="white", mode="RGBA"),
    "16 bits.png": lambda: Image.fromarray(np.asarray(drawn()).astype(np.uint16) * 257),
    "1 bit.png": lambda: drawn().convert("1"),
    "cmyk.jpeg": lambda: drawn().convert("CMYK"),
    "tight.png": tightly_cropped,
    "thin pen.png": lambda: drawn((900, 600), pen=0.005),
    "photograph.jpg": photographed,
}


def overlap(tmp_path, name):
    drawn().save(tmp_path / "clean.png")
    clean, other = (box_and_scale(read_ink(tmp_path / n)[None])[0] for n in ("clean.png", name))
    assert 120 < clean.sum() < 280
    return (clean & other).sum() / (clean | other).sum()


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_digit(tmp_path, name):
    FORMS[name]().save(tmp_path / name)
    assert overlap(tmp_path, name) > 0.7


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    drawn().rotate(90).save(tmp_path / "turned.jpg", exif=exif)
    assert overlap(tmp_path, "turned.jpg") > 0.9


def test_a_blank_cut_or_false_picture_is_refused(tmp_path):
    Image.new("L", (50, 50), 180).save(tmp_path / "blank.png")
    drawn().save(tmp_path / "cut.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "cut.png").read_bytes()[:200])
    (tmp_path / "text.png").write_text("seven")
    for name, cause in (("blank", "shows no digit"), ("cut", "truncated"), ("text", "cannot be")):
        with pytest.raises(InputError, match=cause):
            read_ink(tmp_path / f"{name}.png")
