"""Works out what to pass to an operator's function, from the names of its parameters."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from assay.grading import Options

OWN_NAMES = ("response", "reference", "prompt", "messages", "thinking", "tool_calls", "metadata", "options")
VERL_NAMES = ("data_source", "solution_str", "ground_truth", "extra_info")
_PARTS_OF_A_RESPONSE = ("messages", "thinking", "tool_calls")
_STARRED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


@dataclass(frozen=True)
class Parameters:
    """What a function takes."""

    signature: inspect.Signature
    supplied: dict[str, str]
    """For each parameter that we fill, the name of what it gets."""
    spread: tuple[str, ...]
    """What goes into its `*args`."""
    options: dict[str, Parameter]
    """Its other parameters, which a task's options fill."""
    takes_keywords: bool

    @property
    def needs(self) -> set[str]:
        """The names of all that we supply to it."""
        return {*self.supplied.values(), *self.spread}

    def call(self, function: Callable[..., Any], supply: Callable[[str], Any], options: dict[str, Any]) -> Any:
        """Call the function, with `supply(name)` for each thing that it needs."""
        values = {parameter: supply(name) for parameter, name in self.supplied.items()}
        values |= {name: options[name] for name in self.options if name in options}
        bound = inspect.BoundArguments(self.signature, values)
        keywords = bound.kwargs
        if self.takes_keywords:
            known = {*self.signature.parameters, *Options.__struct_fields__}
            keywords |= {name: value for name, value in options.items() if name not in known}
        return function(*bound.args, *map(supply, self.spread), **keywords)


def read_parameters(function: Callable[..., Any], *, named_by_file: bool) -> Parameters:
    """Known names get what they name. Others, in the first two places, get the response and the reference."""
    signature = inspect.signature(function)
    named = [parameter for parameter in signature.parameters.values() if parameter.kind not in _STARRED]
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    supplied = {parameter.name: parameter.name for parameter in named if parameter.name in OWN_NAMES + VERL_NAMES}
    # The first release could call this form too, and gave it the final answer, which it must go on getting.
    if "solution_str" in supplied and "data_source" not in supplied and not named_by_file:
        supplied["solution_str"] = "response"
    unclaimed = []
    begins_with_a_part = bool(named) and named[0].name in _PARTS_OF_A_RESPONSE
    if supplied.keys().isdisjoint({"response", "solution_str"}) and not begins_with_a_part:
        unclaimed.append("response")
    if supplied.keys().isdisjoint({"reference", "ground_truth"}):
        unclaimed.append("reference")
    for parameter in named[:2]:
        if unclaimed and parameter.name not in supplied and parameter.kind is not Parameter.KEYWORD_ONLY:
            supplied[parameter.name] = unclaimed.pop(0)
    options = {parameter.name: parameter for parameter in named if parameter.name not in supplied}
    spread = tuple(unclaimed) if Parameter.VAR_POSITIONAL in kinds and len(named) < 2 else ()
    return Parameters(signature, supplied, spread, options, Parameter.VAR_KEYWORD in kinds)
