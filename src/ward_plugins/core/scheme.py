"""What a window is, and how likely it is to be green."""

from typing import Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from ward_plugins.core.stored import AsStored

Version = Literal[1]


class Scheme(AsStored):
    """A watermark scheme. The default is the word scheme that the edit marker writes.

    A token window is a token and the `h` before it. A word window is a word and the `h` around
    it, cut off where its paragraph ends.
    """

    always_written = frozenset("unit h gamma version tokenizer tokenizer_fingerprint".split())

    unit: Literal["words", "tokens"] = "words"
    h: int = Field(48, ge=0, le=1024)
    gamma: float = Field(0.5, gt=0, lt=1)
    """The share of green windows, rounded to 1/256 because one byte decides a colour."""
    version: Version = 1
    """Names the code that cuts windows and colours them. That code never changes: a better way
    gets the next number, and its own entry in `windows` and `colours`."""
    tokenizer: str | None = Field(None, min_length=1, max_length=1024)
    """A Hugging Face model name or folder, for token schemes."""
    tokenizer_fingerprint: str | None = Field(None, pattern="^[0-9a-f]{32}$")
    """Filled in when the tokenizer is first loaded, and checked from then on."""

    @classmethod
    def ward(cls, tokenizer: str) -> Self:
        """The scheme of Jovanović et al. (ICLR 2025)."""
        return cls(unit="tokens", h=2, gamma=0.25, tokenizer=tokenizer)

    @classmethod
    def unigram(cls, tokenizer: str) -> Self:
        """The single fixed green list of Zhao et al. (ICLR 2024)."""
        return cls(unit="tokens", h=0, gamma=0.25, tokenizer=tokenizer)

    @field_validator("version", mode="before")
    @classmethod
    def _is_known(cls, version: object) -> object:
        if isinstance(version, int) and version > max(get_args(Version)):
            raise ValueError(f"scheme version {version} needs a newer ward-plugins: upgrade")
        return version

    @field_validator("gamma")
    @classmethod
    def _round_to_a_byte(cls, gamma: float) -> float:
        return min(max(round(gamma * 256), 1), 255) / 256

    @model_validator(mode="after")
    def _tokens_need_a_tokenizer(self) -> Self:
        if (self.unit == "tokens") != (self.tokenizer is not None):
            raise ValueError("a token scheme needs a tokenizer, and a word scheme takes none")
        return self

    @property
    def green_bytes(self) -> int:
        return round(self.gamma * 256)

    @property
    def label(self) -> str:
        """Everything that decides colours. A tokenizer counts by its content, not its name."""
        label = f"{self.unit}/v{self.version}/h{self.h}/g{self.green_bytes}"
        return f"{label}/{self.tokenizer_fingerprint}" if self.tokenizer_fingerprint else label
