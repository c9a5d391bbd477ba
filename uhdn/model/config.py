"""The network's shape: the three presets, and the ablations of the paper's Tables 6 and 7."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from uhdn.errors import UhdnError

OFENET = "ofenet"

Depth = Literal[1, 2, 4, 8, 16]
Width = Annotated[int, Field(ge=4, le=256)]


class ModelConfig(BaseModel):
    """All that is needed to rebuild a network. A weights file holds a copy."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    width: int = Field(ge=2, le=64, multiple_of=2)
    """F: the five levels have F, 2F, 4F, 8F and 16F channels."""
    depths: tuple[Depth, Depth]
    """Transformer blocks at 1/8 and at 1/16."""
    ofenet_width: Width
    """Channels of OFENet's hidden layers."""
    head_width: Width
    """Channels of the flow heads' hidden layers."""
    refiner_width: Width
    """Channels of the refiner's first level; the others have twice and four times as many."""
    pyramid_width: Literal[0] | Annotated[int, Field(ge=16, le=256)] = 0
    """Channels of a motion pyramid that gives the heads a first guess. The paper has none."""
    oam: bool = True
    """Follow the flow alignment with the offset alignment (Table 6)."""
    flow: str = Field(default=OFENET, min_length=1, max_length=40)
    """What aligns the frames: `ofenet`, or a frozen outside network such as `raft` (Table 6)."""
    window: Literal[1, 2, 3] = 2
    """Side of L-Att's windows. At 1 there is no L-Att, and G-Att has all the heads (Table 7)."""
    attention: Literal["raim", "cross"] = "raim"
    """`cross` puts plain cross-attention, with no windows or pooling, in RAIM's place (Table 7)."""
    mcm: bool = True
    """Give the flow heads the motion features of MCM (Table 7)."""


PRESETS = {
    "paper": ModelConfig(
        width=32, depths=(4, 4), ofenet_width=64, head_width=128, refiner_width=128
    ),
    "small": ModelConfig(width=16, depths=(2, 2), ofenet_width=64, head_width=64, refiner_width=64),
    "tiny": ModelConfig(
        width=4, depths=(1, 1), ofenet_width=32, head_width=24, refiner_width=16, pyramid_width=48
    ),
}


def model_config(preset: str, **ablations: object) -> ModelConfig:
    """A preset's configuration, with some of its fields changed."""
    if preset not in PRESETS:
        raise UhdnError(f"there is no model {preset!r}. Choose from: {', '.join(PRESETS)}.")
    if unknown := ablations.keys() - ModelConfig.model_fields:
        known = ", ".join(ModelConfig.model_fields)
        raise UhdnError(f"the model has no setting {min(unknown)!r}. It has: {known}.")
    try:
        return ModelConfig.model_validate(PRESETS[preset].model_dump() | ablations)
    except ValidationError as error:
        raise refusal(error) from None


def refusal(error: ValidationError) -> UhdnError:
    problem = error.errors()[0]
    return UhdnError(f"{problem['loc'][0]} cannot be {problem['input']!r}. {problem['msg']}.")
