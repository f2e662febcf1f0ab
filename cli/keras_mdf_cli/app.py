"""The commands gathered into one program."""

import sys
from argparse import ArgumentParser
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from keras_mdf.stage.support.arguments import Command, Job, Parser
from keras_mdf.version import __version__

from . import ablate, cache, compare, data, evaluate, export, fit, predict, segment


@dataclass(frozen=True)
class CommandGroup:
    doc: str
    commands: Mapping[str, Command | CommandGroup]

    def parse(self, prog: str, words: Sequence[str]) -> Job:
        """Read the first word only. Subparsers cannot take options between positional arguments."""
        parser = Parser(prog, "COMMAND ...", self.doc)
        parser.add_argument("--version", action="version", version=f"keras-mdf {__version__}")
        names = parser.add_subparsers(
            title="commands", dest="name", metavar="COMMAND", parser_class=ArgumentParser
        )
        for name, command in self.commands.items():
            names.add_parser(name, help=command.doc.partition("\n")[0])
        if (name := parser.parse_args(words[:1]).name) is None:
            parser.print_help(sys.stderr)
            parser.exit(2)
        return self.commands[name].parse(f"{prog} {name}", words[1:])


DATA = CommandGroup(
    "List, prepare, audit and merge data sets.\n\nExample: keras-mdf data audit my-photos",
    {
        "list": data.list_data_sets,
        "prepare": data.prepare,
        "demo": data.demo,
        "audit": data.audit,
        "consensus": data.consensus,
    },
)
PROGRAM = CommandGroup(
    "Salient object detection by Multiscale Deep Features.\n\n"
    "Example: keras-mdf predict photo.jpg --out out --format cutout",
    {
        "predict": predict.predict,
        "fit": fit.fit,
        "evaluate": evaluate.evaluate,
        "compare": compare.compare,
        "export": export.export,
        "ablate": ablate.ablate,
        "segment": segment.segment,
        "cache": cache.cache,
        "data": DATA,
    },
)
