# What a model logs goes to the terminal, and to a file that its run keeps as log.txt.
version: 1
disable_existing_loggers: false
formatters:
  simple:
    format: '[%(asctime)s][%(name)s][%(levelname)s] - %(message)s'
handlers:
  console:
    class: logging.StreamHandler
    formatter: simple
    stream: ext://sys.stderr
  file:
    class: logging.FileHandler
    formatter: simple
    filename: ${hydra.runtime.output_dir}/${hydra.job.name}.log
    mode: w
    encoding: utf-8
root:
  level: INFO
  handlers: [console, file]
# With hydra.verbose=true these would bury all else.
loggers:
  alembic: {level: WARNING}
  filelock: {level: WARNING}
  matplotlib: {level: WARNING}
  numba: {level: WARNING}
  PIL: {level: WARNING}
  urllib3: {level: ERROR}
