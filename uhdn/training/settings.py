"""A run's settings: the paper's recipe (5.2.1), and how the smaller presets depart from it."""

import difflib
import json
from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import Field, ValidationError

from uhdn.errors import UhdnError
from uhdn.model.config import ModelConfig, model_config, refusal
from uhdn.recipe import Section

Spacing = Literal["varied", "short", "fixed"]
Augmentation = Literal["none", "paper", "strong"]


class TrainSettings(Section):
    steps: int = Field(default=0, ge=0)
    """Updates of the weights. 0 takes as many as `epochs` need."""
    epochs: int = Field(default=300, ge=1)
    """Passes over the training samples, if `steps` is 0."""
    batch_size: int = Field(default=32, ge=1)
    """Triplets in an update, over all processes."""
    crop: int = Field(default=256, ge=16)
    """Side of a training crop, or that of the smallest sample if that is less."""
    triplets: Spacing = "varied"
    """`varied`: any gap and t. `short`: gaps of up to about 10 px. `fixed`: frames 1, 5, 9."""
    augmentation: Augmentation = "paper"
    """`paper`: flips, turns and time reversal. `strong` adds made-up motion, zoom and colours."""
    optimiser: Literal["adamw", "muon"] = "adamw"
    """`muon` gives the weight matrices to Muon, and the rest to AdamW."""
    rate: float = Field(default=2e-4, gt=0)
    """The learning rate at its peak."""
    warmup_steps: int = Field(default=2000, ge=0)
    """Steps up to the peak, but at most a tenth of the run."""
    final_rate: float = Field(default=0.1, ge=0, le=1)
    """Where the cosine ends, as a share of `rate`."""
    sensitive_rate: float = Field(default=1, ge=0)
    """The share of `rate` for OFENet, OAM's V and the refiner's last layer."""
    weight_decay: float = Field(default=1e-4, ge=0)
    """Decoupled, as in AdamW."""
    clip_norm: float = Field(default=0, ge=0)
    """The longest gradient; 0 leaves it unclipped."""
    guidance: float = Field(default=0, ge=0)
    """Weight of a loss on each warped frame by itself, which the paper lacks."""
    photometric: float = Field(default=0, ge=0)
    """Weight of a photometric loss on OFENet, which the paper lacks."""
    balance: bool = False
    """Weigh each triplet's loss inversely to how much its first and last frames differ."""
    validation: float = Field(default=0.02, ge=0, le=0.5)
    """The share of samples to hold out, in whole clips and at least one; 0 for none."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Fixes the first weights, the order of samples and their augmentation."""


_SMALL = {
    "epochs": 100,
    "rate": 1e-3,
    "warmup_steps": 500,
    "final_rate": 0.02,
    "sensitive_rate": 0.1,
    "clip_norm": 1,
    "guidance": 0.5,
}
DEPARTURES: dict[str, Mapping[str, object]] = {
    "paper": {},
    "small": _SMALL,
    "tiny": {
        **_SMALL,
        "steps": 2000,
        "batch_size": 8,
        "crop": 96,
        "triplets": "short",
        "augmentation": "strong",
        "optimiser": "muon",
        "balance": True,
        "rate": 2e-3,
        "warmup_steps": 50,
        "final_rate": 0.01,
    },
}


def resolve(preset: str, settings: Mapping[str, object]) -> tuple[ModelConfig, TrainSettings]:
    """Lay `settings` over a preset's. Keys that start with `model.` change the network."""
    known = [*TrainSettings.model_fields, *(f"model.{key}" for key in ModelConfig.model_fields)]
    for key in settings.keys() - known:
        [nearest] = difflib.get_close_matches(key, known, n=1, cutoff=0)
        nearest = f"model.{key}" if f"model.{key}" in known else nearest
        raise UhdnError(f"there is no training setting {key!r}. Did you mean {nearest}?")
    own = {key: value for key, value in settings.items() if key in TrainSettings.model_fields}
    network = {key.removeprefix("model."): settings[key] for key in settings.keys() - own.keys()}
    config = model_config(preset, **network)
    by_epochs = {"steps": 0} if "epochs" in own else {}
    try:
        return config, TrainSettings.model_validate({**DEPARTURES[preset], **by_epochs, **own})
    except ValidationError as error:
        raise refusal(error) from None


def parse_settings(texts: Iterable[str]) -> dict[str, object]:
    """Read `KEY=VALUE`s, where VALUE is a number, a list, true, false or bare text."""
    settings: dict[str, object] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise UhdnError(f"{text!r} has no value. Write KEY=VALUE, such as triplets=fixed.")
        try:
            settings[key] = json.loads(value)
        except ValueError:
            settings[key] = value
    return settings
