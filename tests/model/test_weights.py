import numpy as np
import pytest
import safetensors.torch
import torch
from click.testing import CliRunner
from torch.testing import assert_close

from tests.model.networks import frames, stirred
from uhdn.cli import main
from uhdn.errors import UhdnError
from uhdn.model import build_model, load_weights, model_config, save_weights
from uhdn.networks import load_model
from uhdn.store.files import encode_png, read_image


def test_weights_bring_their_own_configuration(tmp_path):
    model = stirred(window=3, mcm=False)
    save_weights(model, tmp_path / "é.safetensors")
    loaded = load_model(tmp_path / "é.safetensors")
    assert loaded.config == model_config("tiny", window=3, mcm=False)
    assert not loaded.training
    assert_close(loaded(*frames()), model(*frames()), atol=0, rtol=0)


def test_an_outside_network_is_not_saved_and_must_be_given_again(tmp_path):
    path = tmp_path / "w"
    save_weights(build_model("tiny", flow_network=torch.nn.Bilinear(1, 1, 1)), path)
    assert not [name for name in safetensors.torch.load_file(path) if name.startswith("flow.")]
    with pytest.raises(UhdnError, match="'outside' is not built in"):
        load_model(path)
    outside = torch.nn.Bilinear(1, 1, 1)
    assert load_weights(path, flow_network=outside).flow.network is outside


def rewritten(header):
    return lambda path: safetensors.torch.save_file(safetensors.torch.load_file(path), path, header)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no weights file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "damaged"),
        (lambda path: torch.save({}, path), "pickled .pth files are never read"),
        (rewritten(None), "not uhdn's weights"),
        (rewritten({"uhdn": "2 anything"}), "format version 2, .* Upgrade"),
        (rewritten({"uhdn": '1 {"width": 1000000}'}), "damaged"),
        (rewritten({"uhdn": "1 " + model_config("small").model_dump_json()}), "does not hold"),
    ],
)
def test_a_file_that_is_not_ours_is_refused(tmp_path, spoil, message):
    save_weights(build_model("tiny"), tmp_path / "w")
    spoil(tmp_path / "w")
    with pytest.raises(UhdnError, match=message):
        load_weights(tmp_path / "w")


def test_the_attention_command_draws_three_maps_and_overwrites_none(tmp_path):
    save_weights(stirred(), tmp_path / "w")
    for name, frame in zip("ab", frames(70, 100), strict=True):
        (tmp_path / name).write_bytes(encode_png((255 * frame[0]).byte().movedim(0, 2).numpy()))
    command = ["attention", *(str(tmp_path / name) for name in "wab"), "-o", str(tmp_path / "o")]
    assert CliRunner().invoke(main, command).exit_code == 0
    for name in ("raim", "l_att", "g_att"):
        picture = read_image(tmp_path / "o" / f"{name}.png").astype(int)
        warmth = picture[..., 0] - picture[..., 2]
        assert picture.shape == (70, 100, 3) and np.ptp(warmth) > 200
    assert "add --overwrite" in CliRunner().invoke(main, command).stderr
    assert CliRunner().invoke(main, [*command, "--overwrite"]).exit_code == 0
