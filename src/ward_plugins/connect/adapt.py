"""Turn whatever the user has into a Target."""

import copy
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from ward_plugins.connect.answers import resolve
from ward_plugins.connect.openai_endpoint import OpenAIEndpoint
from ward_plugins.connect.plugins import plugins_for
from ward_plugins.connect.target import Target
from ward_plugins.connect.threads import in_thread
from ward_plugins.errors import WardError


def as_target(
    obj: object,
    *,
    input_key: str | None = None,
    output_key: str | None = None,
    name: str | None = None,
) -> Target:
    """Wrap `obj`: a chain, engine, agent, model or `str -> str` callable. Nothing is asked yet.

    `input_key` is where the question goes and `output_key` where the answer is, for objects that
    do not tell. `name` identifies the target in ledgers and evidence.
    """
    if isinstance(obj, Target):
        if input_key or output_key:
            raise WardError(f"{obj.name} is a Target already. Leave out input_key and output_key.")
        target = copy.copy(obj) if name else obj
    else:
        target = _adapt(obj, input_key, output_key)
    if name:
        target.name = name
    return target


def as_own_model(obj: object, key_env: str) -> Target:
    """Wrap a model that works for the owner. An endpoint's key defaults to the variable `key_env`.

    Never to an audited system's variable: a key left there would be sent to the suspect.
    """
    return obj._with_default_key(key_env) if isinstance(obj, OpenAIEndpoint) else as_target(obj)


def _adapt(obj: object, input_key: str | None, output_key: str | None) -> Target:
    # A framework's bound method needs the same care as its object: `engine.chat` keeps history.
    owner, method = (obj.__self__, obj.__name__) if inspect.ismethod(obj) else (obj, None)
    if method and not callable(getattr(owner, method, None)):
        owner, method = obj, None
    for plugin in plugins_for(owner):
        target = plugin.to_target(owner, method=method, input_key=input_key, output_key=output_key)
        if isinstance(target, Target):
            return target
    if callable(obj) and not isinstance(obj, type):
        return _CallableTarget(obj, input_key, output_key)
    raise WardError(
        f"An object of type {type(obj).__name__} cannot be asked questions. Pass a LangChain "
        "runnable, a LlamaIndex engine or agent, a function from question to answer, or for a URL "
        "an OpenAIEndpoint or a JsonEndpoint."
    )


class _CallableTarget(Target):
    def __init__(
        self, function: Callable[..., Any], input_key: str | None, output_key: str | None
    ) -> None:
        self.name = callable_name(function)
        self._output_key = output_key
        self._function = function
        self._input_key = input_key
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):  # Some built-ins have none.
            return
        try:
            self._pass("", to=signature.bind)
        except TypeError as error:
            raise WardError(
                f"{self.name} cannot be called with a question alone ({error}). Name the "
                "question's parameter with input_key=, or wrap it in a function of one argument."
            ) from None

    def _pass(self, question: str, to: Callable[..., Any]) -> Any:
        return to(**{self._input_key: question}) if self._input_key else to(question)

    async def ask(self, question: str) -> str:
        result = await in_thread(lambda: self._pass(question, to=self._function))
        return await resolve(result, self._output_key)


def callable_name(function: object) -> str:
    """A function's dotted name. Its arguments and closure may hold secrets, so they stay out."""
    while isinstance(function, functools.partial):
        function = function.func
    named: Any = function if hasattr(function, "__qualname__") else type(function)
    module = getattr(named, "__module__", None) or "builtins"
    code = getattr(named, "__code__", None)
    if module == "__main__" and code and Path(code.co_filename).is_file():
        module = Path(code.co_filename).stem
    name = f"{module}.{named.__qualname__}"
    if code and code.co_name == "<lambda>":  # Every lambda of a module has the same name.
        name += "#" + hashlib.sha256(_mentions(code).encode()).hexdigest()[:8]
    return name


def _mentions(code: CodeType) -> str:
    literals = [value for value in code.co_consts if isinstance(value, str | int | float)]
    return repr((code.co_names, code.co_freevars, literals))
