"""The public interface as data: names, signatures, attributes and the commands' options."""

import argparse
import dataclasses
import inspect
from unittest import mock

import mcstats as mc
import studies.dicecoin.__main__
import studies.monopoly.__main__
from mcstats import cli
from mcstats.cli import main

# A sampler's other methods are how the engine drives it, and the docs do not name them.
SAMPLER_METHODS = {
    "Chain": [],
    "Dice": ["choice", "roll"],
    "Game": ["engine", "exact"],
    "Integrand": [],
    "Process": ["engine", "exact"],
}
_OPERATORS = ("__call__", "__contains__", "__getitem__", "__iter__", "__len__")


def signatures():
    """Each public name's parameters as ``[name, kind, default]``, or None if it is no function."""
    found = {}
    for module in (mc, mc.plots, cli, studies.dicecoin, studies.monopoly):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            found[path] = _parameters(value)
            for member in _members(value) if inspect.isclass(value) else ():
                method = getattr(value, member, None)
                found[f"{path}.{member}"] = _parameters(method)
    return found


def _members(cls):
    if cls.__name__ in SAMPLER_METHODS:
        return SAMPLER_METHODS[cls.__name__]
    ours = [base for base in cls.__mro__ if base.__module__ != "builtins"]
    names = {name for base in ours for name in vars(base)}
    names |= {x.name for x in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    return sorted(x for x in names - {"derived"} if x in _OPERATORS or not x.startswith("_"))


def _parameters(value):
    if not (inspect.isfunction(value) or inspect.isclass(value)) or value is mc.SamplerError:
        return None
    return [
        [x.name, x.kind.name, None if x.default is x.empty else _shown(x.default)]
        for x in inspect.signature(value).parameters.values()
    ]


def _shown(default):
    return "a function" if callable(default) else repr(default)[:80]


def options():
    """Each command's options, with how many values they take, their choices and their defaults."""
    found = {}
    for command in (main, studies.dicecoin.__main__, studies.monopoly.__main__):
        with mock.patch.object(argparse.ArgumentParser, "parse_args", _hand_over):
            try:
                command.main([])
            except _Parser as handed:
                found |= _options(handed.args[0])
    return found


class _Parser(BaseException):
    pass


def _hand_over(parser, *_):
    raise _Parser(parser)


def _options(parser):
    found = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                found |= _options(subparser)
            continue
        for name in action.option_strings or [action.metavar]:
            found[f"{parser.prog} {name}"] = {
                "values": action.nargs,
                "required": action.required,
                "choices": action.choices,
                "default": _shown(action.default),
            }
    return found
