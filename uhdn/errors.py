"""The errors that users see, and the reasons that the manifests give for a drop."""

from enum import StrEnum


class UhdnError(Exception):
    """Something that the user can put right. The message names the cause, then the way out."""


class Reason(StrEnum):
    """Why a clip, shot or group is not in the dataset. `meaning` says it in a sentence."""

    meaning: str

    def __new__(cls, value: str, meaning: str = "") -> "Reason":
        member = str.__new__(cls, value)
        member._value_ = value
        member.meaning = meaning
        return member

    UNREADABLE = "unreadable", "The file gives no frames, or crashes or hangs the decoder."
    UNSUPPORTED = "unsupported", "Interlaced, anamorphic, oversized or in an unknown colour space."
    UNDECLARED_LOG = "undeclared_log", "Probably Log, but nothing says which: set colour.transfer."
    DUPLICATE = "duplicate", "A copy of another clip."
    EXCLUDED = "excluded", "Named in review.drop."
    TOO_SHORT = "too_short", "Fewer frames than one group needs."
    TRANSITION = "transition", "A dissolve or a fade."
    BLURRY = "blurry", "Its sharpest regions are below blur.min_sharpness."
    SIMILAR_BACKGROUND = "similar_background", "Another shot of the same scene was kept instead."
    DAMAGED_FRAMES = "damaged_frames", "A frame did not decode cleanly."
    SIZE_CHANGE = "size_change", "The frame size changes."
    REPEATED_FRAMES = "repeated_frames", "A moving picture stalls."
    IRREGULAR_TIMING = "irregular_timing", "A frame is missing, or the frame rate changes."
    NOT_SAMPLED = "not_sampled", "Usable, but beyond groups.per_shot or crops.total."
    LOW_MOTION = "low_motion", "Moves less than flow.min_px from first frame to last."
    NO_USABLE_CROPS = "no_usable_crops", "Every crop is too still, too fast or too flat."
    TEST_CLIP = "test_clip", "Its clip or scene is on the test side, so it may not train."


class FootageError(UhdnError):
    """A clip that cannot be used. A build records it and goes on with the others."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
