"""Models whose JSON is hashed, and so must come out just as it was stored."""

from typing import Any, ClassVar

from pydantic import SerializerFunctionWrapHandler, model_serializer

from ward_plugins.core.models import Frozen


class AsStored(Frozen):
    """Writes no field that it was not given. So a release can add a field with a default, and the
    hashes in old commitments stay the same."""

    always_written: ClassVar[frozenset[str]] = frozenset()
    """The fields that have had defaults from the start. Never add to them."""

    @model_serializer(mode="wrap")
    def _given_fields(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        kept = self.model_fields_set | self.always_written
        return {name: value for name, value in write(self).items() if name in kept}
