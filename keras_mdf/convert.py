"""`python -m keras_mdf.convert MODEL OUT`: the child process in which `load` makes ONNX graphs."""

import sys
from pathlib import Path

from .graphs import write_onnx_graphs
from .stage.errors import explain
from .storage import load_model

if __name__ == "__main__":
    try:
        write_onnx_graphs(load_model(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:  # the parent shows this line
        sys.exit(explain(error))
