"""The one exception that users need to catch."""

from importlib.util import find_spec


class WardError(Exception):
    """Something the user can put right. The message gives the cause and the next step."""


def require_extra(extra: str, *modules: str) -> None:
    """Name the extra to install when one of its top-level `modules` is absent."""
    for module in modules:
        if find_spec(module) is None:
            raise WardError(
                f"This needs {module}, which is not installed. Install ward-plugins with its "
                f"'{extra}' extra: in a checkout, pip install '.[{extra}]'."
            )
