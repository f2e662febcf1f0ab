"""The options that several commands have, and the Python API does not."""

from keras_mdf.stage.support.arguments import Option

JSON = Option("--json", bool, "Print one JSON object.", default=False)
BEAM = Option(
    "--beam", str, 'Run on Apache Beam, with its options: "--runner=FlinkRunner ...".', "OPTIONS"
)
