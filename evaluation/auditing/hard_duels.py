"""The duels on which stopping rules fail: near ties, leads just beyond epsilon, cycles and near cycles."""

from typing import Any

from bandit_envs.inputs import checks

_TIE = 1e-8  # No budget resolves a lead this small.
# Each has its instance, arms, lead beyond epsilon, epsilon, delta, and further parameters.
_CASES = (
    ("trap", 2, _TIE, 0.0, 0.05, ""),
    ("trap", 2, _TIE, 0.0, 0.2, ""),
    ("trap", 2, _TIE, 0.0, 0.01, ""),
    ("trap", 2, 0.01, 0.0, 0.05, ""),
    ("trap", 2, 0.02, 0.0, 0.05, ",ties=0.8"),
    ("trap", 2, _TIE, 0.05, 0.05, ""),
    ("trap", 10, _TIE, 0.0, 0.05, ",others=0.5"),
    ("trap", 10, _TIE, 0.1, 0.05, ",others=0.5"),
    ("trap", 10, 0.1, 0.0, 0.05, ",others=0.95"),  # Averaged win rates crown the second arm.
    ("trap", 40, _TIE, 0.1, 0.2, ",others=0.5"),
    ("cycle", 3, 0.1, 0.0, 0.05, ""),  # A method that presumes a winner names one.
    ("cycle", 10, 0.2, 0.0, 0.05, ""),
    ("cycle", 3, _TIE, 0.1, 0.05, ""),
    ("cycle", 3, -_TIE, 0.1, 0.2, ""),  # To call this a cycle is wrong.
)


def hard_duels(held: dict[str, Any]) -> list[dict[str, Any]]:
    found = []
    for name, n_arms, gap, epsilon, delta, parameters in _CASES:
        epsilon = checks.number("epsilon", held.get("epsilon", epsilon), 0)
        if name == "trap" or held.get("n_arms") != 2:
            spec = f"{name},lead={min(0.5 + epsilon + gap, 1):.10g}{parameters}"
            found.append({"preferences": spec, "n_arms": n_arms, "delta": delta, "epsilon": epsilon})
    return found
