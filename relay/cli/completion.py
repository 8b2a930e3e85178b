"""`relay completion`."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes verbs and options.

    \b
    Examples:
      eval "$(relay completion bash)"    # in ~/.bashrc
      eval "$(relay completion zsh)"     # in ~/.zshrc
      relay completion fish | source     # in ~/.config/fish/config.fish
    """
    top = ctx.find_root()
    name = "go-ai-native-tcg" if top.info_name == "go-ai-native-tcg" else "relay"
    script = get_completion_class(shell)
    assert script is not None
    variable = f"_{name.replace('-', '_').upper()}_COMPLETE"
    click.echo(script(top.command, {}, name, variable).source())
