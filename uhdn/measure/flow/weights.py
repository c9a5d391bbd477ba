"""Where RAFT-large's weights come from. Nothing here imports torch, so a build fails fast."""

import hashlib
import http.client
import os
import tempfile
import urllib.request
import zipfile
from pathlib import Path

from uhdn.errors import UhdnError
from uhdn.progress import progress
from uhdn.recipe import expand

# torchvision's `Raft_Large_Weights.DEFAULT`. The name ends in the start of the file's SHA-256.
URL = "https://download.pytorch.org/models/raft_large_C_T_SKHT_V2-ff5fadd5.pth"
TIMEOUT_S = 5
MAX_BYTES = 256 << 20
WAYS_ON = (
    "Name a copy of torchvision's raft_large weights with --flow-weights FILE, "
    "or use --set flow.estimator=dis, which needs none."
)


def named_weights(path: str | Path | None = None) -> Path | None:
    """The file that the user named, here or in the environment."""
    named = path or os.environ.get("UHDN_RAFT_WEIGHTS")
    return expand(named).absolute() if named else None


def find_weights(path: str | Path | None = None) -> Path:
    """The file that the user named, or else torchvision's, downloaded into its own cache."""
    found = named_weights(path) or _torchvision_weights(os.environ.get("UHDN_RAFT_URL", URL))
    try:
        with found.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise UhdnError(f"cannot read {found}: {error.strerror}.\n{WAYS_ON}") from None
    cut_short = content.startswith(b"PK") and not zipfile.is_zipfile(found)
    if cut_short or b"recurrent_block.convgru2" not in content:
        raise not_raft(found)
    return found


def weights_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def not_raft(path: Path) -> UhdnError:
    return UhdnError(f"{path} is damaged, or does not hold RAFT-large's weights.\n{WAYS_ON}")


def _torchvision_weights(url: str) -> Path:
    home = os.environ.get("TORCH_HOME") or Path(os.getenv("XDG_CACHE_HOME") or "~/.cache", "torch")
    path = expand(Path(home, "hub", "checkpoints", url.rpartition("/")[2])).absolute()
    if not path.exists():
        try:
            _download(url, path)
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "reason", error)
            raise UhdnError(
                f"cannot download RAFT-large's weights from {url} ({cause}).\n{WAYS_ON}"
            ) from None
    return path


def _download(url: str, path: Path) -> None:
    content = bytearray()
    with (
        urllib.request.urlopen(url, timeout=TIMEOUT_S) as reply,
        progress("Downloading RAFT-large", int(reply.headers.get("Content-Length", 0))) as advance,
    ):
        while len(content) < MAX_BYTES and (block := reply.read(1 << 16)):
            content += block
            advance(len(block))
    if not hashlib.sha256(content).hexdigest().startswith(path.stem.rpartition("-")[2]):
        raise ValueError("the file that came has the wrong hash")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(content)
        partial.replace(path)
