"""This module checks the prices that users give, and puts them in the order of the arms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bandit_envs.arrays import Floats
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_number, parse_numbers

Prices = list[float] | dict[str, float]
_FORMS = "a price for each arm, as in 1,12, or each arm's name with its price, as in small=1,large=12"


def checked_prices(name: str, given: Any) -> Prices:
    """Return positive prices, as a list or under the arms' names."""
    if isinstance(given, str):
        given = _named_in(given) if "=" in given else parse_numbers(given)
    if hasattr(given, "items"):  # A pandas Series is no Mapping.
        return {str(arm): checked_price(repr(str(arm)), price) for arm, price in given.items()}
    listed = np.atleast_1d(checks.floats(name, given, _FORMS))
    if listed.ndim != 1 or not listed.size:
        raise ValueError(f"{name} must be {_FORMS}; not a list of shape {listed.shape}")
    for arm in (listed.argmin(), listed.argmax()):  # Either finds a NaN, which is what None has become.
        checked_price(f"arm {arm}", float(listed[arm]))
    prices: list[float] = listed.tolist()
    return prices


def prices_in_order(prices: Prices | None, n_arms: int, names: Sequence[str] | None = None) -> Floats | None:
    """Return each arm's price. Arms without names go by their index, and a price list may name other arms too."""
    if prices is None:
        return None
    if isinstance(prices, list):
        if len(prices) != n_arms:
            raise ValueError(f"prices needs one price for each of the {n_arms:,} arms, and has {len(prices):,}")
        return np.array(prices)
    ordered = []
    for arm in names or map(str, range(n_arms)):
        if arm not in prices:
            advice = "" if names else ". These arms have no names, so give the prices as a list"
            raise ValueError(f"prices has no price for the {checks.not_among('arm', arm, prices)}{advice}")
        ordered.append(prices[arm])
    return np.array(ordered)


def _named_in(text: str) -> dict[str, Any]:
    named = {}
    for pair in text.split(","):
        arm, _, price = (part.strip() for part in pair.rpartition("="))
        if not arm or arm in named:
            raise ValueError(f"prices must name each arm once, as in small=1,large=12; not {text!r}")
        named[arm] = parse_number(price)
    return named


def checked_price(arm: str, price: Any) -> float:
    return checks.number(f"the price of {arm}", price, 0, strict=True)
