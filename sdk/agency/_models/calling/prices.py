"""What a model's tokens cost: the price in agency.yaml, or else its provider's list price."""

from contextlib import suppress

from agency._models.calling.choice import ModelSettings, split_label
from agency.errors import GuardError


def cost(
    settings: ModelSettings, label: str, input_tokens: int, output_tokens: int
) -> float | None:
    """In US dollars; None if the price is unknown."""
    if price := settings.prices.get(label):
        return (input_tokens * price.input + output_tokens * price.output) / 1e6
    provider, name = split_label(label)
    seller = provider.removesuffix("-responses")
    with suppress(ImportError, LookupError):
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        return float(calc_price(usage, name, provider_id=seller or None).total_price)
    return None


def unpriced_note(label: str) -> str:
    return f"{label} has no known price. Give one in `models.prices`."


def unpriced(label: str) -> GuardError:
    return GuardError(
        "budget",
        f"{label} has no known price, so it cannot be held to a cost budget. Give its US dollars "
        "per million tokens in agency.yaml, as `models: {prices: "
        f'{{"{label}": {{input: 1.25, output: 10}}}}}}`, or budget tokens.',
    )
