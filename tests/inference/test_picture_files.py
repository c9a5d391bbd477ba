import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from uhdn.errors import UhdnError
from uhdn.inference.interpolate import interpolate
from uhdn.inference.picture_files import read_still

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(channels, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, np.iinfo(dtype).max, (6, 10, channels), dtype)


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("name", ["mid.jpg", "mid.png", "mid.tif", "mid.webp"])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_photographs_come_out_upright_with_their_profile(tmp_path, network, suffix, name):
    inputs = [tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"]
    for path, level in zip(inputs, (10, 30), strict=True):
        Image.new("RGB", (32, 16), (level,) * 3).save(path, exif=turned(6), icc_profile=SRGB)
    with Image.open(interpolate("", inputs, tmp_path / name)[0]) as picture:
        assert (picture.size, picture.getpixel((0, 0))) == ((16, 32), (20, 20, 20))
        assert picture.info["icc_profile"] == SRGB


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_transparent_picture_is_turned_and_not_darkened(tmp_path, suffix, dtype, orientation):
    pixels, path = noise(4, dtype), tmp_path / f"a{suffix}"
    if suffix == ".tif":
        tags = [(0x0112, "H", 1, orientation)]
        tifffile.imwrite(path, pixels, extrasamples=["unassalpha"], extratags=tags)
    else:
        exif = np.frombuffer(turned(orientation).tobytes().removeprefix(b"Exif\0\0"), np.uint8)
        cv2.imwriteWithMetadata(path, pixels[..., [2, 1, 0, 3]], [cv2.IMAGE_METADATA_EXIF], [exif])
    places = Image.fromarray(np.arange(60, dtype=np.uint8).reshape(6, 10))
    places.getexif()[0x0112] = orientation
    upright = pixels.reshape(60, 4)[np.array(ImageOps.exif_transpose(places))]
    assert np.array_equal(read_still(path).pixels, upright)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_tiff_comes_back_as_it_was(tmp_path, network, channels, dtype):
    pixels, path = noise(channels, dtype), tmp_path / "a.tif"
    tifffile.imwrite(path, pixels.squeeze(), extrasamples=["unassalpha"] * (channels == 4))
    (written,) = interpolate("", [path, path], tmp_path / "mid.tif")
    assert np.array_equal(tifffile.imread(written), pixels.squeeze())


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_premultiplied_alpha_is_undone(tmp_path, dtype):
    top = np.iinfo(dtype).max
    pixels = np.full((4, 4, 4), [top // 15, 0, top // 5, top // 5], dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    assert read_still(tmp_path / "a.tif").pixels[0, 0].tolist() == [top // 3, 0, top, top // 5]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_grey_keeps_its_alpha(tmp_path, suffix):
    Image.fromarray(noise(2)).save(tmp_path / f"a{suffix}")
    assert np.array_equal(read_still(tmp_path / f"a{suffix}").pixels, noise(2)[..., [0, 0, 0, 1]])


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_inks_become_rgb_and_lose_their_profile(tmp_path, suffix):
    profile = SRGB[:16] + b"CMYK" + SRGB[20:]  # It describes no inks, so the plain rule applies.
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save(tmp_path / f"a{suffix}", icc_profile=profile)
    still = read_still(tmp_path / f"a{suffix}")
    assert (still.pixels[0, 0].tolist(), still.tags) == ([0, 255, 255], {})


def test_deep_pictures_that_would_be_misread_are_refused(tmp_path):
    planes = noise(3, np.uint16).transpose(2, 0, 1)
    tifffile.imwrite(tmp_path / "planar.tif", planes, photometric="rgb", planarconfig="separate")
    tifffile.imwrite(tmp_path / "negative.tif", planes[0], photometric="miniswhite")
    (tmp_path / "10-bit.ppm").write_bytes(b"P6 1 1 1023 " + b"\3\xff" * 3)
    for path in tmp_path.iterdir():
        with pytest.raises(UhdnError, match="saved as PNG"):
            read_still(path)
