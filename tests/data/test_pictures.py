import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from fastnn import data
from fastnn.data.pictures import typical_fill


def seven(size=(400, 300), box=(250, 40, 350, 200), pen=14):
    """Black ink on white paper, away from the middle."""
    image = Image.new("L", size, 255)
    left, top, right, bottom = box
    ImageDraw.Draw(image).line([(left, top), (right, top), (left, bottom)], 0, pen, "curve")
    return image


def transparent(colour):
    image = Image.new("RGBA", seven().size, colour)
    image.putalpha(ImageOps.invert(seven()))
    return image


def photograph():
    pixels = np.asarray(seven()) / 255 * np.linspace(100, 190, 400) + 30
    pixels += np.random.default_rng(0).normal(0, 4, pixels.shape)
    pixels[280:283, 20:23] = 30
    return Image.fromarray(pixels.astype(np.uint8)).convert("RGB")


@pytest.fixture
def read(tmp_path):
    def read(image, name="digit.png", **options):
        image.save(tmp_path / name, **options)
        return data.read_picture(tmp_path / name)

    return read


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_digit_is_framed_like_mnist(read):
    digit = read(seven())
    assert (digit.shape, digit.min(), digit.max()) == ((28, 28), 0, 1)
    assert typical_fill(digit[None]) == pytest.approx(20 / 28, abs=1 / 28)
    centre = [np.average(np.arange(28), weights=digit.sum(axis)) for axis in (0, 1)]
    assert centre == pytest.approx([14, 14], abs=0.5)


@pytest.mark.parametrize(
    "image",
    [
        ImageOps.invert(seven()),
        seven().convert("1"),
        seven().convert("P"),
        Image.fromarray(np.asarray(seven()).astype(np.uint16) * 257),
        seven((2000, 1500), (100, 600, 600, 1400), 70),
        seven(pen=2),
        transparent("black"),
        transparent("white"),
        photograph(),
    ],
)
def test_any_size_polarity_and_pen(read, image):
    assert likeness(read(image), read(seven())) > 0.8


def test_camera_rotation_is_undone(read):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = read(seven().rotate(90, expand=True), "photo.jpg", exif=exif)
    assert likeness(turned, read(seven())) > 0.9


def test_picture_of_the_right_shape_is_not_moved(read):
    small = seven((28, 28), (3, 3, 12, 15), 2)
    np.testing.assert_allclose(read(small), 1 - np.asarray(small) / 255, atol=1e-4)


def test_blank_and_broken_pictures(read, tmp_path):
    with pytest.raises(data.DataError, match="blank"):
        read(Image.new("L", (50, 50), 200))
    for size in (1, 2000), (2000, 1):
        with pytest.raises(data.DataError, match="too narrow"):
            read(Image.new("L", size, 200))
    read(seven())
    path = tmp_path / "digit.png"
    for content, message in (path.read_bytes()[:200], "cannot be read"), (b"7", "not a picture"):
        path.write_bytes(content)
        with pytest.raises(data.DataError, match=message):
            data.read_picture(path)


def test_sheet_in_a_transparent_margin_is_paper(tmp_path):
    sheet = Image.new("RGBA", (90, 90), "white")
    sheet.paste("black", (40, 20, 48, 70))
    framed = Image.new("RGBA", (200, 200))
    framed.paste(sheet, (50, 50))
    sheet.save(tmp_path / "sheet.png")
    framed.save(tmp_path / "framed.png")
    plain, found = (data.read_picture(tmp_path / name) for name in ("sheet.png", "framed.png"))
    np.testing.assert_allclose(found, plain, atol=1e-4)
