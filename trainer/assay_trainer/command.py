"""Train a language model by reinforcement learning, with Assay's rewards."""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run_file", metavar="CONFIG", help="a YAML file that describes the run; see docs/training.md")
    parser.add_argument("--url", metavar="U", help="get rewards from this server (default: ASSAY_URL, else embedded)")
    parser.add_argument("--output", metavar="DIR", help="write here, instead of the file's `output`")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint in the output, if any")


def run(arguments: argparse.Namespace) -> int:
    from assay_trainer.training import train  # every `assay` call imports this module

    return train(
        arguments.run_file,
        url=arguments.url,
        output=arguments.output,
        resume=arguments.resume,
        settings=arguments.config,
    )
