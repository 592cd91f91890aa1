"""Usage: tidy.py BUILD_DIR. Runs clang-tidy on the project's sources, skipping those that passed unchanged."""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "highwater" / "tidy"
TIDY = "clang-tidy-19"
# The build's warning flags are GCC's, and the compiler enforces them.
ARGUMENTS = ["--quiet", "--extra-arg=-w", "--extra-arg=-Qunused-arguments"]
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def with_its_headers(source: Path) -> list[Path]:
    found, pending = {source}, [source]
    while pending:
        for name in INCLUDE.findall(pending.pop().read_text()):
            header = ROOT / name
            if header.is_file() and header not in found:
                found.add(header)
                pending.append(header)
    return sorted(found)


def tool_state() -> bytes:
    """The settings, and the versions of the tool and of the libraries whose headers it reads."""
    packages = [TIDY, "libstdc++-12-dev", "qt6-base-dev", "libqcustomplot-dev", "libfmt-dev", "nlohmann-json3-dev"]
    versions = subprocess.run(["dpkg-query", "-W", *packages], capture_output=True).stdout
    return versions + (ROOT / ".clang-tidy").read_bytes() + " ".join(ARGUMENTS).encode()


def passes(source: Path, command: str, build: Path, state: bytes) -> bool:
    key = hashlib.sha256(state + command.replace(str(ROOT), "").encode())
    for path in with_its_headers(source):
        key.update(path.read_bytes())
    stamp = CACHE / key.hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run([TIDY, "-p", str(build), *ARGUMENTS, str(source)], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    sources = [source for source in commands if build not in source.parents]
    CACHE.mkdir(parents=True, exist_ok=True)
    state = tool_state()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: passes(source, commands[source], build, state), sources))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
