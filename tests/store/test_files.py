import io

import numpy as np
import pytest
from PIL import Image

from uhdn.errors import UhdnError
from uhdn.store.files import encode_png, read_image, replacing


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (37, 128), (300, 211)])
def test_other_decoders_read_our_pngs_exactly(tmp_path, dtype, shape):
    rgb = np.random.default_rng(0).integers(np.iinfo(dtype).max + 1, size=(*shape, 3), dtype=dtype)
    rgb = rgb[::-1, :, ::-1]
    (path := tmp_path / "кадр 1.png").write_bytes(png := encode_png(rgb))
    assert np.array_equal(read_image(path), rgb)
    Image.open(io.BytesIO(png)).verify()
    assert np.array_equal(Image.open(path), rgb >> (8 * rgb.itemsize - 8))


@pytest.mark.parametrize(
    "content", [b"", b"text", encode_png(np.eye(90, dtype="u1").reshape(30, 90, 3))[:60]]
)
def test_a_damaged_picture_is_named(tmp_path, content):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(UhdnError, match=r"bad\.png is damaged"):
        read_image(tmp_path / "bad.png")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
