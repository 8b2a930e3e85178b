"""The public face of replay and go_extract, as a set of facts that a later version must keep."""

import inspect

import click
import pytest

import go_extract
import replay
from replay import framing, pytest_plugin


def facts(cli):
    for module in (replay, go_extract, framing, pytest_plugin):
        for name in module.__all__:
            yield from _of_object(f"{module.__name__}.{name}", getattr(module, name))
    for name, command in cli.commands.items():
        yield from _of_command(f"replay {name}", command)
    yield from _of_plugin()


def _of_object(name, thing):
    yield name
    if inspect.isclass(thing):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:])
        for member in {*vars(thing), *inspect.get_annotations(thing)}:
            if member[0] != "_" or member in ("__init__", "__call__", "__enter__"):
                yield from _of_object(f"{name}.{member}", getattr(thing, member, None))
    elif inspect.isfunction(thing) and not thing.__name__.startswith("_no_init"):
        parameters = inspect.signature(thing).parameters.values()
        yield f"{name} needs {[one.name for one in parameters if one.default is one.empty]}"
        for place, one in enumerate(parameters):
            how = "by name" if one.kind is one.KEYWORD_ONLY else f"at {place}"
            default = "" if one.default is one.empty else f"={one.default!r}"
            yield f"{name} takes {one.name}{default} {how}"


def _of_command(name, command):
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    yield f"{name} has arguments {[(one.nargs, one.required) for one in arguments]}"
    options = [one for one in command.params if isinstance(one, click.Option)]
    yield f"{name} needs {[one.opts[-1] for one in options if one.required]}"
    for one in options:
        default = one.default if isinstance(one.default, str | int) else None
        for flag in one.opts:
            yield f"{name} {flag}: {one.is_flag=} {one.multiple=} {default=}"
            yield from (f"{name} {flag} {choice}" for choice in getattr(one.type, "choices", ()))


def _of_plugin():
    parser = pytest.Parser(_ispytest=True)
    pytest_plugin.pytest_addoption(parser)
    for option in parser.getgroup("replay").options:
        flag, settings = option.names()[0], option.attrs()
        yield f"pytest {flag}: default {settings.get('default')}"
        yield from (f"pytest {flag} {choice}" for choice in settings.get("choices") or ())
    yield from (f"pytest.ini {name}: {about[1]}" for name, about in parser._inidict.items())
    for name, thing in vars(pytest_plugin).items():
        if type(thing).__name__ == "FixtureFunctionDefinition":
            yield f"fixture {name}: {thing._fixture_function_marker.scope}"
