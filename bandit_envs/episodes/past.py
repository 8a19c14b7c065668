"""The argument `past` of an environment becomes the past of its arms and items."""

from bandit_envs.arms.instances import Instance
from bandit_envs.episodes.origins import Origin
from bandit_envs.game.past import Past
from bandit_envs.inputs.arguments import TABLE_KEYS, Arguments, TableArguments


def past_of(arguments: Arguments, origin: Origin, instance: Instance) -> Past:
    """Read and match the past. Arms without names go by their index among the means."""
    from bandit_envs.tables.past import read_past  # This loads pandas.

    if arguments.paired and origin.items is None:
        raise ValueError("past is matched to shared items by name, and these items have none; give them as data")
    if instance.fixed is None:
        raise ValueError("these means are drawn anew for each episode, so no past can describe them; give fixed means")
    noise = origin.rewards.noise
    # A table's own range is no limit on the rewards of another day.
    has_found_bounds = arguments.data is not None and arguments.bounds is None and not noise.family.is_binary
    like = TableArguments.pick({key: getattr(arguments, key) for key in TABLE_KEYS})
    earlier = read_past(arguments.past, noise.bounds, on_items=arguments.paired, like=like, clip=has_found_bounds)
    past = earlier.matched(origin.names or [str(arm) for arm in range(len(instance.fixed))], origin.items or ())
    return past.mirrored(noise.bounds) if arguments.minimize else past
