"""Classic models. Each is a `.pgm` file in this folder, which names its source."""

from importlib.resources import files

from pgm_widgets.core.errors import SettingError, listing, suggestion
from pgm_widgets.io.language import parse
from pgm_widgets.models.base import Model


def example_names() -> list[str]:
    names = (file.name for file in files(__name__).iterdir())
    return sorted(name.removesuffix(".pgm") for name in names if name.endswith(".pgm"))


def example_text(name: str) -> str:
    """An example's file, with its comments."""
    names = example_names()
    if name not in names:
        hint = suggestion(str(name), names)
        if "?" not in hint:
            hint = f" The examples are {listing(map(repr, names), most=len(names))}."
        raise SettingError(f"There is no example {name!r}.{hint}")
    return files(__name__).joinpath(f"{name}.pgm").read_text(encoding="utf-8")


def example(name: str) -> Model:
    """A classic model, such as "lawn", "asia", "student", "misconception" or "umbrella".

    >>> example("lawn")
    <BayesNet: 4 variables, 4 arcs>
    """
    return parse(example_text(name))
