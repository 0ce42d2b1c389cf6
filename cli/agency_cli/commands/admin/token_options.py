"""The options of `agency token`."""

from typing import Annotated

from typer import Argument, Option

from agency_cli.options import EPILOG, carry_out, group

app = group("Issue, list and revoke credentials.")


@app.command("create", epilog=EPILOG)
def create_token(
    roles: Annotated[
        list[str],
        Option("--role", metavar="ROLE", help="submit, approve, agent or admin. Repeatable."),
    ],
    name: Annotated[
        str, Option(metavar="WHO", help="Whose it is. Tokens of one name share their runs.")
    ] = "",
    names: Annotated[
        list[str] | None, Option(metavar="A,B", help="The agents that it may register; globs too.")
    ] = None,
    capabilities: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="What they may offer. Default: whatever nobody else offers."),
    ] = None,
    expires: Annotated[
        str | None, Option(metavar="AGE", help="How long it works, as in 30d. Default: for ever.")
    ] = None,
) -> int:
    """Issue a token and print it."""
    from agency_cli.commands.admin import tokens

    return carry_out(tokens.create(roles, name, names or [], capabilities or [], expires))


@app.command("list", epilog=EPILOG)
def list_tokens() -> int:
    """List the issued tokens, without their secrets."""
    from agency_cli.commands.admin import tokens

    return carry_out(tokens.listing())


@app.command("revoke", epilog=EPILOG)
def revoke_token(
    which: Annotated[str, Argument(metavar="ID", help="An id, a token, or a name for all of its.")],
) -> int:
    """Withdraw a token. It stops working within seconds."""
    from agency_cli.commands.admin import tokens

    return carry_out(tokens.revoke(which))


@app.command(epilog=EPILOG)
def whoami() -> int:
    """Print the name and roles of the token in use."""
    from agency_cli.commands.admin import tokens

    return carry_out(tokens.whoami())
