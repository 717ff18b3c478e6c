"""Works out what to pass to an operator's function, from the names of its parameters."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from assay.grading import Options

OWN_NAMES = ("response", "reference", "prompt", "messages", "thinking", "tool_calls", "metadata", "options")
VERL_NAMES = ("data_source", "solution_str", "ground_truth", "extra_info")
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


def read_parameters(function: Callable[..., Any]) -> Parameters:
    """Known names get what they name. The response, then the reference, go to the first parameters with other names."""
    signature = inspect.signature(function)
    named = [parameter for parameter in signature.parameters.values() if parameter.kind not in _STARRED]
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    supplied = {parameter.name: parameter.name for parameter in named if parameter.name in OWN_NAMES + VERL_NAMES}
    if "solution_str" in supplied and "data_source" not in supplied:
        supplied["solution_str"] = "response"  # only verl's whole signature asks for the thinking too
    unclaimed = []
    if supplied.keys().isdisjoint({"response", "solution_str"}):
        unclaimed.append("response")
    if supplied.keys().isdisjoint({"reference", "ground_truth"}):
        unclaimed.append("reference")
    options = {}
    for position, parameter in enumerate(named):
        if parameter.name in supplied:
            continue
        if unclaimed and _takes_by_position(parameter, position, unclaimed[0]):
            supplied[parameter.name] = unclaimed.pop(0)
        else:
            options[parameter.name] = parameter
    spread = tuple(unclaimed) if Parameter.VAR_POSITIONAL in kinds and len(named) < 2 else ()
    return Parameters(signature, supplied, spread, options, Parameter.VAR_KEYWORD in kinds)


def _takes_by_position(parameter: Parameter, position: int, name: str) -> bool:
    """One with a default is an option, unless it stands where `function(response, reference)` would put `name`."""
    if parameter.kind is Parameter.KEYWORD_ONLY:
        return False
    return parameter.default is Parameter.empty or position == ("response", "reference").index(name)
