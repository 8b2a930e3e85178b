"""Every public name of the relay, one a line. `released/surface.txt` is this list at 602b719."""

import inspect

import click

import relay
import relay.resident


def surface(cli, schemas, tools):
    """`schemas`: the definitions of `request` and of `response`. `tools`: MCP's list."""
    yield from (f"python relay.{name}" for name in relay.__all__)
    methods = (getattr(relay.Oracle, n) for n in ("__init__", "start", "call", "close"))
    for function in (*methods, relay.resident.call, relay.Cancel.request):
        for index, param in enumerate(inspect.signature(function).parameters.values()):
            optional = "" if param.default is param.empty else " optional"
            yield f"python {function.__qualname__} {index} {param.name}{optional}"
    for verb in ["", *cli.list_commands(None)]:
        command = cli.get_command(None, verb) or cli
        for param in command.params:
            words = (
                [f" {c}" for c in param.type.choices]
                if isinstance(param.type, click.Choice)
                else [""]
            )
            for name in param.opts + param.secondary_opts:
                yield from (f"command {command.name} {name}{word}" for word in words)
    for document, definitions in schemas.items():
        for name, definition in definitions.items():
            yield from _fields(f"{document} {name}", definition)
    for tool in tools:
        for key in ("inputSchema", "outputSchema"):
            yield from _fields(f"mcp {tool['name']} {key}", tool[key])


def _fields(path, node):
    yield path
    for name, inner in (
        node.get("properties") or node.get("items", {}).get("properties", {})
    ).items():
        yield from _fields(f"{path}.{name}", inner)
