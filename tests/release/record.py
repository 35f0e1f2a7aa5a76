"""Store what a release does, for later versions to be tested against.

Run ``python -m tests.release.record NAME`` in a checkout of that release. It makes the folder NAME
beside this file, which is never edited afterwards.
"""

import json
import sys

from tests.release import cases, interface


def write(path, entries):
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(name):
    (folder := cases.HERE / name).mkdir()
    write(folder / "signatures.json", interface.signatures())
    write(folder / "options.json", interface.options())
    write(folder / "figures.json", {k: cases.figures_of(f()) for k, f in cases.FIGURES.items()})
    for run in (*cases.ESTIMATES, *cases.EXPERIMENTS):
        saved = cases.until_saved(run, checkpoint=folder / "checkpoints" / run)
        assert run in cases.EXPERIMENTS or saved.stop_reason is None, f"{run} has finished"


if __name__ == "__main__":
    main(sys.argv[1])
