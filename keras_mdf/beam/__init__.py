"""Work that outgrows one machine, as Apache Beam pipelines. It needs the `beam` extra."""

import shlex

from ..stage.errors import MDFError

try:
    from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
except ModuleNotFoundError as error:
    raise MDFError("--beam needs the `beam` extra (the apache-beam package)") from error

# Beam's own default downloads a binary first.
LOCAL_RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"


def pipeline_options(flags: str) -> PipelineOptions:
    options = PipelineOptions(shlex.split(flags), save_main_session=False)
    standard = options.view_as(StandardOptions)
    standard.runner = standard.runner or LOCAL_RUNNER
    return options
