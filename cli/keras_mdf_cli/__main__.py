"""Where the command starts."""

import sys
from collections.abc import Sequence

from keras_mdf.stage.batch.startup import run_and_exit
from keras_mdf.stage.support.arguments import Job

from .predict import predict
from .startup import set_up_process


def parse(words: Sequence[str]) -> Job:
    if words and words[0] == "predict":  # it starts sooner without the other commands' imports
        return predict.parse("keras-mdf predict", words[1:])
    from .app import PROGRAM

    return PROGRAM.parse("keras-mdf", words)


def main() -> None:
    set_up_process(command="".join(sys.argv[1:2]))
    run_and_exit(parse, sys.argv[1:])


if __name__ == "__main__":
    main()
