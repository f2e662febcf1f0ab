from keras_mdf.stage.support.arguments import Option, command

from .printing import print_facts

CLEAR = Option(
    "--clear",
    ("all", "backbones", "graphs", "datasets", "features", "runs"),
    "Delete what keras-mdf put in this part. It can be made again.",
)


@command({"options": (CLEAR,)})
def cache(clear: str | None) -> None:
    """Show the cache's place and size, or clear it.

    Example: keras-mdf cache --clear features
    """
    from keras_mdf.progress import say
    from keras_mdf.stage.errors import name_some
    from keras_mdf.store import cache as store

    cleared = [section for section in store.SECTIONS if clear in (section, "all")]
    if left := [str(path) for section in cleared for path in store.clear(section)]:
        say(f"Left, as in use or not written by keras-mdf: {name_some(left)}")
    sizes = {
        str(section): f"{store.section_bytes(section) / 1e6:.1f} MB" for section in store.SECTIONS
    }
    print_facts({"folder": store.cache_root(), **sizes})
