"""Usage: make_fixture.py FOLDER ARGUMENT... Records what the arguments run, in a Python with PyTorch and CUDA."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

from harness import HERE, PACKAGE


def shorten(text):
    for path, short in (sys.prefix, "/opt/conda"), (HERE / "real", "/workspace"), (PACKAGE, "/opt/site-packages"):
        text = text.replace(str(path), short)
    return text


folder = Path(sys.argv[1])
variables = {"PYTHONPATH": str(PACKAGE), "HIGHWATER_RECORD": str(folder)}
job = subprocess.run([sys.executable, *sys.argv[2:]], env={**os.environ, **variables}, text=True,
                     stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
print(shorten(job.stdout), end="")
for path in folder.glob(".*.lock"):
    path.unlink()
for path in folder.glob("*/*.log"):
    path.write_text(shorten(path.read_text()))
for path in folder.glob("*/*.pickle"):
    snapshot = pickle.loads(path.read_bytes())
    blocks = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    for holder in (*snapshot["segments"], *blocks, *snapshot["device_traces"][0]):
        for frame in holder.get("frames", ()):
            frame["filename"] = shorten(frame["filename"])
    for line in snapshot.get("highwater_facts", {}).get("lines", ()):
        line["file"] = shorten(line["file"])
    path.write_bytes(pickle.dumps(snapshot, protocol=4))
    subprocess.run(["zstd", "-19", "-q", "--rm", path], check=True)
