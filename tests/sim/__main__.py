"""Run storms: `python -m tests.sim 7` tells the story of one seed, and `python -m tests.sim 0-1999` counts."""

import argparse
import multiprocessing
import sys
import time
from collections import defaultdict

from tests.sim.storm import Storm


def broken_promises(seed):
    return seed, {breach.promise for breach in Storm(seed).run().breaches}


def tell(seed, lines, promise):
    storm = Storm(seed).run()
    firsts = {}
    for breach in storm.breaches:
        if promise in breach.promise:
            firsts.setdefault(breach.promise, breach)
    for breach in firsts.values():
        print(storm.report(breach, lines), end="\n\n")
    if not storm.breaches:
        print(storm.sim.journal.trace(most=lines))
        print(f"seed {seed} breaks no promise")
    return bool(storm.breaches)


def count(seeds, processes):
    began, by_promise = time.monotonic(), defaultdict(list)
    with multiprocessing.Pool(processes) as pool:
        for seed, promises in pool.imap(broken_promises, seeds, chunksize=10):
            for promise in promises:
                by_promise[promise].append(seed)
    for promise, found in sorted(by_promise.items()):
        print(f"{len(found):5} break: {promise} (seeds {' '.join(map(str, found[:10]))})")
    failed = set().union(*by_promise.values())
    print(f"{len(seeds) - len(failed)} of {len(seeds)} seeds hold, in {time.monotonic() - began:.0f} s")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sim", description=__doc__)
    parser.add_argument("seeds", help="one seed, or FIRST-LAST")
    parser.add_argument("--lines", type=int, default=60, help="of each trace; 0 for all")
    parser.add_argument("--promise", default="", help="show only the promises with these words in their names")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    first, _, last = options.seeds.partition("-")
    if last:
        return count(range(int(first), int(last) + 1), options.processes)
    return tell(int(first), options.lines, options.promise)


if __name__ == "__main__":
    sys.exit(main())
