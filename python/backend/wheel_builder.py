"""Builds the package's wheel for pip, as PEP 517 asks.

setuptools would have to be downloaded first, and would write into this folder, which npm may have installed
read-only. Nor could it take the version from package.json.
"""

import base64
import hashlib
import json
import shutil
import zipfile
from pathlib import Path

_BACKEND = Path(__file__).resolve().parent
_SOURCE = _BACKEND.parent


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    manifest = json.loads((_SOURCE.parent / "package.json").read_bytes())
    stem = f"kclock-{manifest['version']}"
    sources = sorted([*_SOURCE.glob("kclock/**/*.py"), _SOURCE / "kclock/py.typed"])
    files = {path.relative_to(_SOURCE).as_posix(): path.read_bytes() for path in sources}
    files[f"{stem}.dist-info/LICENSE"] = (_SOURCE.parent / "LICENSE").read_bytes()
    files[f"{stem}.dist-info/METADATA"] = _lines(
        "Metadata-Version: 2.1",
        "Name: kclock",
        f"Version: {manifest['version']}",
        f"Summary: {manifest['description']}",
        f"License: {manifest['license']}",
        "Requires-Python: >=3.10",
    )
    files[f"{stem}.dist-info/WHEEL"] = _lines(
        "Wheel-Version: 1.0", "Generator: kclock", "Root-Is-Purelib: true", "Tag: py3-none-any"
    )
    record = f"{stem}.dist-info/RECORD"
    files[record] = _lines(*(_record_of(name, content) for name, content in files.items()), f"{record},,")

    wheel = Path(wheel_directory, f"{stem}-py3-none-any.whl")
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    # Python made that when it imported this file.
    shutil.rmtree(_BACKEND / "__pycache__", ignore_errors=True)
    return wheel.name


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _record_of(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}"
