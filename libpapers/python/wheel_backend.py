"""The build backend (PEP 517) that pip calls. It runs `make python`, and packs the result."""

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path
from typing import Any

if sys.hexversion < 0x030B0000:
    sys.exit(f"papers needs Python 3.11 or later, and this is {sys.version.split()[0]}")

import tomllib

PROJECT: dict[str, Any] = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
VERSION = re.findall(r'PAPERS_VERSION "(.*)"', Path("include/papers.h").read_text("utf-8"))[0]
STEM = f"{PROJECT['name']}-{VERSION}"
TAG = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
if sys.maxsize < 2**32:  # as on 32-bit Raspberry Pi OS, whose kernel has 64 bits
    TAG = TAG.replace("aarch64", "armv8l").replace("x86_64", "i686")
BUILD = Path(os.environ.get("PAPERS_BUILD", "build"))
NOT_SOURCE = {"build", "dist", "node_modules", "__pycache__", "PKG-INFO"}


def _metadata() -> bytes:
    fields = {
        "Metadata-Version": "2.1",
        "Name": PROJECT["name"],
        "Version": VERSION,
        "Summary": PROJECT["description"],
        "License": "MIT",
        "Requires-Python": PROJECT["requires-python"],
        "Description-Content-Type": "text/markdown",
    }
    head = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return f"{head}\n".encode() + Path(PROJECT["readme"]).read_bytes()


def _make(root: Path) -> Path:
    """Builds the package in the folder `root`, and gives that."""
    if not shutil.which("make") or not ("CC" in os.environ or shutil.which("cc")):
        sys.exit("papers needs make and a C compiler: apt install build-essential")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        sys.exit("papers needs Python's headers: apt install python3-dev")
    # With CI set, a newer compiler's warning would stop the user's own pipeline.
    settings = [f"PYTHON={sys.executable}", f"BUILD={BUILD}", f"PYTHON_ROOT={root}", "CI="]
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    if subprocess.run(["make", jobs, *settings, "python"]).returncode:
        sys.exit("`make python` failed: the cause is above")
    return root


def _pack(folder: str, files: dict[str, bytes], programs: set[str]) -> str:
    info = f"{STEM}.dist-info"
    scripts = "".join(f"{name} = {target}\n" for name, target in PROJECT["scripts"].items())
    wheel = f"Wheel-Version: 1.0\nGenerator: papers\nRoot-Is-Purelib: false\nTag: {TAG}\n"
    files = files | {
        f"{info}/METADATA": _metadata(),
        f"{info}/LICENSE": Path(PROJECT["license"]["file"]).read_bytes(),
        f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}".encode(),
        f"{info}/WHEEL": wheel.encode(),
    }
    record = io.StringIO()
    rows = csv.writer(record)
    for path, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        rows.writerow((path, f"sha256={digest}", len(data)))
    rows.writerow((f"{info}/RECORD", "", ""))
    files[f"{info}/RECORD"] = record.getvalue().encode()

    name = f"{STEM}-{TAG}.whl"
    with zipfile.ZipFile(Path(folder, name), "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (0o100755 if path in programs else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    root = _make(BUILD / "wheel")
    paths = {str(path.relative_to(root)): path for path in sorted(root.glob("papers/**/*"))}
    files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    programs = {name for name in files if paths[name].stat().st_mode & 0o100}
    return _pack(wheel_directory, files, programs)


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """For `pip install -e .`, after which each `make python` takes effect."""
    root = _make(BUILD / "python").resolve()
    return _pack(wheel_directory, {"papers.pth": bytes(root) + b"\n"}, set())


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def of_source(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        name = Path(entry.name).name
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        is_venv = Path(*Path(entry.name).parts[1:], "pyvenv.cfg").exists()
        return None if name in NOT_SOURCE or name.startswith(".") or is_venv else entry

    name = f"{STEM}.tar.gz"
    metadata = _metadata()
    entry = tarfile.TarInfo(f"{STEM}/PKG-INFO")
    entry.size = len(metadata)
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive:
        archive.add(".", STEM, filter=of_source)
        archive.addfile(entry, io.BytesIO(metadata))
    return name
