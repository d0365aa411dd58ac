"""`eitrbf reconstruct`: image a tank from a laboratory's files."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("frames")


def main(args: argparse.Namespace) -> int:
    return 0
