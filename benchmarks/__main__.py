import argparse
import platform

from benchmarks import commands, features, forward, network, release
from eitrbf.resources import thread_count

USUAL = {
    "forward": forward.lines,
    "network": network.lines,
    "commands": commands.lines,
    "release": release.lines,
    "study": release.study,
    "ktc2023": release.ktc2023,
}
LONG = {"features": features.lines, "scale": commands.scale, "many_runs": commands.many_runs}

parser = argparse.ArgumentParser(
    "python -m benchmarks", description="Prints a Markdown table of times and ratios."
)
parser.add_argument("groups", nargs="*", help=f"default: {' '.join(USUAL)}; longer: {' '.join(LONG)}")
groups = parser.parse_args().groups or list(USUAL)
if unknown := set(groups) - set(USUAL | LONG):
    parser.error(f"unknown groups: {' '.join(sorted(unknown))}")
print(f"{platform.platform()}, Python {platform.python_version()}, {thread_count()} threads\n")
print("| Work | Ours | Peer | Ratio | Note |\n|---|---|---|---|---|")
for group in groups:
    for line in (USUAL | LONG)[group]():
        print(line, flush=True)
