"""The base of every stored format."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Immutable, and refuses what it does not know, so that a reader never drops a field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
