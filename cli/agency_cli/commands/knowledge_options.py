"""The options of `agency knowledge`."""

from typing import Annotated

from typer import Argument, Option

from agency_cli.options import EPILOG, carry_out, group

app = group("Keep documents and past findings, and search them.")
Submitter = Annotated[str, Option(metavar="NAME", help="Another submitter's; for an admin.")]


@app.command("add", epilog=EPILOG)
def add_knowledge(
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="PDF, Word, HTML, Markdown or text files, or URLs."),
    ] = None,
    run: Annotated[str, Option("--run", metavar="RUN", help="Add this run's report.")] = "",
    shared: Annotated[bool, Option("--shared", help="For every submitter; admins only.")] = False,
) -> int:
    """Add documents. One that was added before is replaced."""
    from agency_cli.commands import knowledge

    return carry_out(knowledge.add(files or [], run, shared))


@app.command("search", epilog=EPILOG)
def search_knowledge(
    words: Annotated[list[str], Argument(metavar="WORD...", help="What to look for.")],
    limit: Annotated[int, Option(min=1, max=100, metavar="N", help="The most passages.")] = 5,
) -> int:
    """Print the passages that match best, each with its source."""
    from agency_cli.commands import knowledge

    return carry_out(knowledge.search(" ".join(words), limit))


@app.command("list", epilog=EPILOG)
def list_knowledge(submitter: Submitter = "") -> int:
    """List your documents and the shared ones."""
    from agency_cli.commands import knowledge

    return carry_out(knowledge.listing(submitter))


@app.command("remove", epilog=EPILOG)
def remove_knowledge(
    documents: Annotated[list[str], Argument(metavar="DOCUMENT...", help="An id or a source.")],
    submitter: Submitter = "",
) -> int:
    """Remove documents."""
    from agency_cli.commands import knowledge

    return carry_out(knowledge.remove(documents, submitter))
