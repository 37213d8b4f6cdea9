"""`loopfuse completion`."""

import click
from click.shell_completion import shell_complete


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    bash  eval "$(loopfuse completion bash)"   in ~/.bashrc
    zsh   eval "$(loopfuse completion zsh)"    in ~/.zshrc
    fish  loopfuse completion fish | source    in ~/.config/fish/config.fish
    """
    shell_complete(context.find_root().command, {}, "loopfuse", "_LOOPFUSE_COMPLETE", f"{shell}_source")
