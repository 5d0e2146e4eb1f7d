"""What a call to one of the built-in agent's models costs."""

from milepost.agents.prices import list_price
from milepost.core.usage import Usage
from milepost.steps.models.providers import PROVIDERS
from milepost.steps.models.wire import Endpoint


def price(name: str, usage: Usage, cache_writes: int = 0) -> float | None:
    """As `list_price`, for `PROVIDER:NAME`."""
    prefix, _, model = name.partition(":")
    price_list = PROVIDERS[prefix].price_list if prefix in PROVIDERS else None
    return list_price(model, usage, cache_writes, price_list) if price_list else None


def cost_at(endpoint: Endpoint, usage: Usage, cache_writes: int = 0) -> float | None:
    """What the provider says that it charged, or else the list price."""
    provider = endpoint.provider
    if provider.reports_cost and usage.cost_usd is not None:
        return usage.cost_usd
    return (
        list_price(endpoint.model, usage, cache_writes, provider.price_list) if provider.price_list else None
    )
