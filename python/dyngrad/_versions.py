"""Pickles that say which version of their state they hold."""


def check_version(owner: object, found: int, latest: int) -> None:
    if found > latest:
        raise ValueError(
            f"this pickled {type(owner).__name__} has format {found}, but this release reads up to {latest}; "
            "upgrade dyngrad"
        )
