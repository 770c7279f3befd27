"""Prints how a runtime fares with each probe."""

import argparse
import collections
import re

from probes import PROBES
from runtimes import RUNNERS, Runtime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=RUNNERS)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression to find in the probes' ids")
    arguments = parser.parse_args()
    tally: collections.Counter[str] = collections.Counter()
    with Runtime(arguments.runtime) as runtime:
        for name, build in PROBES.items():
            if re.search(arguments.pattern, name):
                outcome = runtime.judge(build())
                tally[outcome.verdict] += 1
                print(f"{outcome.verdict:9}{name}  {outcome.detail[:400]}".rstrip(), flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))


if __name__ == "__main__":
    main()
