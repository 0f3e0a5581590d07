"""`alternatives` beside that of a release, each from a cold start.

    python benchmarks/alternatives_speed.py

It finds the release in git's history. That needs `pip install chardet`.
"""

import tempfile

from measuring import fairops, unpack_release

RELEASE = "d8d9b3c"

if __name__ == "__main__":
    for dataset, share in (("credit", "0.7"), ("acs_income", "0.4")):
        command = "alternatives", "--dataset", dataset, "--select", share
        with tempfile.TemporaryDirectory() as folder:
            unpack_release(folder, RELEASE)
            then, now = fairops(*command, folder=folder), fairops(*command)
        for name, usage in ((RELEASE, then), ("now", now)):
            print(f"{dataset}, {name}: {usage}", *usage.output["answer"][:2])
        print(f"{now.cpu / then.cpu:.3f} of the release's CPU time", flush=True)
