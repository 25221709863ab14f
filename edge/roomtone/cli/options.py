"""Options that several commands share."""

import click

voice_model = click.option(
    "--voice-model", default="neural", metavar="NAME|PATH", help="The voice detector: neural, svm or a file."
)
suppressor_model = click.option(
    "--suppressor-model",
    default="standard",
    metavar="NAME|PATH",
    help="The voice suppressor: standard, low-latency or a file.",
)
scene_model = click.option(
    "--scene-model", metavar="NAME|PATH", help="The scene model. By default, the built-in one that fits the suppressor."
)
