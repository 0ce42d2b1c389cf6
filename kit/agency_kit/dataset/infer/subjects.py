"""What a table is about, as far as its own name and its columns' names tell."""

from collections.abc import Iterable

from agency_kit.dataset import words


def bare(title: str) -> str:
    """Without its schema."""
    return title.rpartition(".")[2] or title


def subject(title: str) -> float:
    """3 for orders, 2 for other sales, 0 if unknown, and below that for a log or a summary."""
    title = bare(title)
    if words.says(title, "aside", "summary"):
        return -1 if words.says(words.without(title, "aside", "summary"), "sale", "order") else -2
    return 3 if words.says(title, "order") else 2 * words.says(title, "sale")


def names_order(name: str) -> bool:
    """`order_no` and `InvoiceNo` do; `sales_rep_id` and `order_item_id` only belong to one."""
    about = words.without(name, "code", "padding") or words.stem(name)
    fits = any(words.ends_with(text, "order", "sale") for text in (about, words.stem(name)))
    return fits and not words.says(name, "not_own", "line")


def subject_rank(title: str, columns: Iterable[str]) -> float:
    """Higher for the table that a user is likelier to mean."""
    names = list(columns)
    dated = any(words.says(name, "time", "date", "month", "year") for name in names)
    summed = any(words.says(name, "sales", "amount", "price", "quantity") for name in names)
    plain = words.is_just(words.stem(bare(title)), "order", "sale")
    return subject(title) + 1.5 * dated + summed + 0.25 * plain
