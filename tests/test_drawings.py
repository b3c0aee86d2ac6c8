"""Reading drawings as people save them."""

import struct
import zlib

import numpy as np
import pypdf
import pypdfium2 as pdfium
import pytest
from PIL import Image, TiffImagePlugin
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from infra_gis.errors import InputError
from infra_gis.io.drawings import read_sheets

PAGE = np.full((60, 100), 255, np.uint8)
PAGE[10:20, 20:70] = 0


def read(path, page=None):
    return list(read_sheets(path, page)[1])


def transparent(ink):
    return Image.fromarray(np.dstack([np.full_like(PAGE, ink)] * 3 + [255 - PAGE]))


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("grey.png", Image.fromarray(PAGE), {}),
        ("misnamed.dat", Image.fromarray(PAGE), {"format": "PNG"}),
        ("Brücke 1.JPG", Image.fromarray(PAGE).convert("CMYK"), {"quality": 100}),
        ("palette.png", Image.fromarray(PAGE).convert("P"), {"transparency": 255}),
        ("alpha.png", transparent(0), {}),
        ("deep.png", Image.fromarray(PAGE.astype(np.uint16) * 257), {}),
        ("fax.tif", Image.fromarray(PAGE).convert("1"), {"compression": "group4"}),
    ],
)
def test_formats_give_the_same_page(name, image, options, tmp_path):
    image.save(tmp_path / name, **options)
    (sheet,) = read(tmp_path / name)
    assert np.abs(sheet.image.astype(int) - PAGE).max() < 8
    assert sheet.own_pixels


def test_a_scan_in_a_pdf_keeps_its_pixels(tmp_path):
    Image.fromarray(PAGE).save(tmp_path / "a.pdf", resolution=300, quality=100)
    (sheet,) = read(tmp_path / "a.pdf")
    assert sheet.image.shape == PAGE.shape
    assert np.argwhere(sheet.image < 128) == pytest.approx(
        np.argwhere(PAGE < 128), abs=1
    )  # pdfium rounds outward
    assert (sheet.dpi, sheet.own_pixels) == (pytest.approx(300), True)


def test_white_lines_on_transparency_stay_visible(tmp_path):
    transparent(255).save(tmp_path / "a.png")
    assert np.array_equal(read(tmp_path / "a.png")[0].image, 255 - PAGE)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_orientation_tag_is_applied(name, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(PAGE)).save(tmp_path / name, exif=exif)
    assert np.array_equal(read(tmp_path / name)[0].image, PAGE)


@pytest.mark.parametrize(
    ("saved", "dpi", "height"), [((300, 300), 300, 60), ((96, 96), None, 60), ((200, 100), 200, 120)]
)
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_resolution(name, saved, dpi, height, tmp_path):
    Image.fromarray(PAGE).save(tmp_path / name, dpi=saved)
    (sheet,) = read(tmp_path / name)
    assert (sheet.dpi, len(sheet.image)) == (dpi, height)


@pytest.mark.parametrize("name", ["a.tif", "a.pdf"])
def test_pages(name, tmp_path):
    pages = [Image.fromarray(PAGE[:, :width]) for width in (100, 90, 80)]
    pages[0].save(tmp_path / name, save_all=True, append_images=pages[1:])
    assert [(sheet.page, sheet.image.shape[1]) for sheet in read(tmp_path / name)] == [
        (1, 100),
        (2, 90),
        (3, 80),
    ]
    assert [sheet.page for sheet in read(tmp_path / name, 2)] == [2]
    with pytest.raises(InputError, match="no page 4; give --page from 1 to 3"):
        read(tmp_path / name, 4)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_vector_paths_lie_on_their_ink_in_a_turned_and_cropped_page(rotation, tmp_path):
    canvas = Canvas(str(tmp_path / "plain.pdf"), pagesize=(300, 200))
    canvas.beginForm("detail")
    canvas.line(10, 10, 60, 20)
    canvas.endForm()
    canvas.translate(40, 30)
    canvas.scale(2, 2)
    canvas.doForm("detail")
    canvas.save()
    with pdfium.PdfDocument(tmp_path / "plain.pdf") as document:
        document[0].set_cropbox(20, 10, 280, 150)
        document[0].set_rotation(rotation)
        document.save(tmp_path / "turned.pdf")
    (sheet,) = read(tmp_path / "turned.pdf")
    ink = np.argwhere(sheet.image < 128)[:, ::-1] + 0.5
    assert sheet.segments[0].mean(axis=0) == pytest.approx(ink.mean(axis=0), abs=0.3)
    assert np.hypot(*np.diff(sheet.segments[0], axis=0)[0]) * 72 / sheet.dpi == pytest.approx(102, abs=0.3)
    assert not sheet.own_pixels


def test_locked_pdf(tmp_path):
    canvas = Canvas(str(tmp_path / "a.pdf"), encrypt="secret")
    canvas.line(0, 0, 9, 9)
    canvas.save()
    with pytest.raises(InputError, match=r"a\.pdf: the PDF is locked"):
        read(tmp_path / "a.pdf")


@pytest.mark.parametrize("name", ["a.pdf", "a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize("share", [0, 0.05, 0.6])
def test_cut_off_files(name, share, tmp_path):
    path = tmp_path / name
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        read(path)


def test_header_that_claims_too_many_pixels(tmp_path):
    Image.fromarray(PAGE).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", 40_000, 40_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="million pixels"):
        read(tmp_path / "a.png")


def pdf_with(tmp_path, *images, lines=0):
    """A page of 36 by 21.6 points with bitmaps, each at x, y, width and height."""
    canvas = Canvas(str(tmp_path / "a.pdf"), pagesize=(36, 21.6))
    for pixels, *place in images:
        canvas.drawImage(ImageReader(Image.fromarray(pixels)), *place)
    for line in range(lines):
        canvas.line(line, 0, line, 9)
    canvas.save()
    return read(tmp_path / "a.pdf")[0]


def test_a_stamp_does_not_change_the_pixels_of_a_scan(tmp_path):
    sheet = pdf_with(tmp_path, (PAGE, 0, 0, 36, 21.6), (255 - PAGE, 0, 0, 10, 6))
    assert (sheet.image.shape, sheet.own_pixels) == (PAGE.shape, True)


def test_a_logo_or_oblong_pixels_give_no_pixel_size(tmp_path):
    logo = pdf_with(tmp_path, (PAGE[:6, :10], 0, 0, 20, 12), lines=3)
    assert (logo.dpi, logo.own_pixels) == (pytest.approx(200), False)
    assert not pdf_with(tmp_path, (PAGE[::2], 0, 0, 36, 21.6)).own_pixels


def test_a_pages_user_unit_sets_its_paper_size(tmp_path):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(72, 72)[pypdf.generic.NameObject("/UserUnit")] = pypdf.generic.NumberObject(2)
    writer.write(tmp_path / "a.pdf")
    (sheet,) = read(tmp_path / "a.pdf")
    assert len(sheet.image) / sheet.dpi == pytest.approx(2)


def test_a_tiff_page_does_not_inherit_a_resolution(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for options in ({"dpi": (300, 300)}, {"resolution_unit": 1, "resolution": 1}):
            Image.fromarray(PAGE).save(file, "TIFF", **options)
            file.newFrame()
    assert [sheet.dpi for sheet in read(tmp_path / "a.tif")] == [300, None]
