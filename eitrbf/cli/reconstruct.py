"""`eitrbf reconstruct`: image a tank or a chest from a laboratory's files."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from eitrbf.errors import InputError
from eitrbf.files import check_folder, replacing, user_path

if TYPE_CHECKING:
    from eitrbf.cli.choice import Choice
    from eitrbf.experiment.reconstruction import Reconstruction
    from eitrbf.readers.frames import Frames


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "frames", nargs="+", metavar="FRAMES", help="a file, several files, or a folder of files"
    )
    parser.add_argument("--reference", metavar="FILE", help="the empty tank (the mean of the frames)")
    parser.add_argument("--out", required=True, type=user_path, metavar="DIR", help="folder for the results")
    parser.add_argument("--runs-dir", default="runs", metavar="DIR", help="keeps the fitted method (runs)")

    add = parser.add_argument_group("what to read").add_argument
    add("--variable", metavar="NAME", help="the array of a MAT or NPZ file, or the sheet of a workbook")
    add("--reference-variable", metavar="NAME", help="the same for the reference")
    add("--frame", metavar="N[:M]", help="one frame or a range, counted from 1 (all)")
    add("--reference-frame", metavar="N[:M]", help="the same for the reference; a range is averaged")
    add("--frequency", type=int, metavar="N", help="which frequency of a Sciospec file, counted from 1")
    add(
        "--complex",
        choices=["yes", "no"],
        help="whether the numbers are re, im pairs (found from the numbers)",
    )
    add("--order", choices=["fixed", "rotating", "potentials"], help="of a frame's values (likewise)")
    add("--frames-in", choices=["rows", "columns"], help="where each of those is one frame (likewise)")
    add("--frame-rate", type=float, metavar="HZ", help="frames a second (what the file tells)")

    add = parser.add_argument_group("the body").add_argument
    add("--data", metavar="NAME", help="what to train on: tank, chest, or your own variant of those (tank)")
    add("--outline", metavar="FILE", help="its corners x, y, or a mesh (a disc, or the standard chest)")
    add("--electrodes", metavar="FILE", help="each one's x, y and perhaps width (evenly spaced)")
    add("--protocol", metavar="FILE", help="each value's source, sink, plus, minus (the skips below)")
    add("--electrode-width", type=float, metavar="DEGREES", help="(a third of the spacing)")
    add(
        "--direction",
        choices=["clockwise", "counter-clockwise"],
        help="of the electrodes' numbers (clockwise)",
    )
    add("--drive-skip", type=int, default=0, metavar="N", help="electrodes between the driven two (0)")
    add("--sense-skip", type=int, default=0, metavar="N", help="electrodes between a measured pair (0)")
    add("--same-gain", action="store_true", help="count an overall factor as a change of the water")

    add = parser.add_argument_group("the method").add_argument
    add(
        "--method",
        metavar="MODEL",
        help="any name that `run` takes as model=, such as noser (shape_fit; rbf_tuned for a chest)",
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting of it, such as reg=lasso")
    add(
        "-cd",
        "--config-dir",
        type=user_path,
        metavar="DIR",
        help="a folder with your own model/ or data/, and code",
    )
    add("--model", metavar="RUN_ID", help="in place of a method: a run's fitted model, or a model.npz")
    add("--trust-code", action="store_true", help="let a fitted model run the code that is stored with it")


def main(args: argparse.Namespace) -> int:
    check_folder(args.out, "--out")
    if args.model is None:
        check_folder(Path(args.runs_dir), "--runs-dir")

    from eitrbf.api import load_model
    from eitrbf.cli.choice import NO_MODEL, choose

    model = NO_MODEL
    if args.model is not None:
        model = load_model(args.model, args.runs_dir, config_dir=args.config_dir, trust_code=args.trust_code)
    parts = {"outline": args.outline, "electrodes": args.electrodes, "protocol": args.protocol}
    choice = choose(
        args.data, parts, args.method, args.set, model, args.config_dir, args.trust_code, args.runs_dir
    )
    clockwise = args.direction and args.direction == "clockwise"
    result = choice.image(*_read(args, choice), args.electrode_width, clockwise, args.same_gain)
    if args.model:
        result = replace(result, method=f"model {args.model[-32:]}")
    written = _write(result, args.out)
    print(f"{result.summary()}\nWrote {', '.join(written)} to {args.out}")
    return 0


def _read(args: argparse.Namespace, choice: Choice) -> tuple[Frames, Frames]:
    from eitrbf.readers.change import mean_frame, own_mean
    from eitrbf.readers.files import Layout
    from eitrbf.validation import validated

    stated = {name: getattr(args, name, None) for name in Layout.model_fields}
    layout = validated(Layout, stated | {"is_complex": args.complex and args.complex == "yes"})
    # What --reference-frame and --reference-variable pick lies in FRAMES unless another file is named.
    paths = [args.reference] if args.reference else args.frames
    variable = args.reference_variable or (None if args.reference else args.variable)
    is_same = variable == args.variable and _resolved(paths) == _resolved(args.frames)
    parts = [(paths, variable, "--reference-"), (args.frames, args.variable, "--")]
    read = choice.read(parts[1:] if is_same else parts, layout)
    reference = read[0]
    frames = read[-1].chosen(args.frame, "--frame")
    if args.reference_frame is not None:
        return frames, mean_frame(reference.chosen(args.reference_frame, "--reference-frame"))
    if is_same and not args.reference:
        return frames, own_mean(reference)
    if is_same and len(reference) > reference.frequencies:
        raise InputError(
            f"{args.reference} holds {len(reference)} frames ({'; '.join(reference.notes)}). Say which is "
            "the empty tank and which to image, as in --reference-frame 1 --frame 2, or leave out --reference "
            "to image them against their mean"
        )
    return frames, reference


def _resolved(paths: list[str]) -> list[Path]:
    return [user_path(path).resolve() for path in paths]


def _write(result: Reconstruction, folder: Path) -> list[str]:
    from eitrbf.report.reconstruction import save_animation, save_image
    from eitrbf.report.setup import save_setup

    writers: dict[str, Callable[[BinaryIO], object]] = {
        "image.png": partial(save_image, result),
        "conductivity.npz": result.save,
        "summary.txt": lambda file: file.write(f"{result.summary()}\n".encode(errors="replace")),
    }
    if len(result.conductivity) > 1:
        writers["animation.gif"] = partial(save_animation, result)
    if not result.quality.change.usual.is_disc:
        writers["setup.png"] = partial(save_setup, result.body, result.quality.change.protocol)
    # The old results stay until all of the new ones are whole.
    with ExitStack() as stack:
        for name, write in writers.items():
            write(stack.enter_context(replacing(folder / name)))
    for name in {"animation.gif", "setup.png"} - set(writers):
        (folder / name).unlink(missing_ok=True)  # It would show another measurement.
    return list(writers)
