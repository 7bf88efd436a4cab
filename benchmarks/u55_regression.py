"""Puts the Ethos-U55 select regression, which no release has, back into a scratch copy of ExecuTorch 1.2.0.

That release sets the selected axis of the input's shape to 1 before it holds the product to 65,536. Without that
step it leaves a select on `[6,1,64,4,96]` to the CPU.
"""

import subprocess
from pathlib import Path

_FILE = Path("executorch/backends/arm/operator_support/ethos_u55_support.py")
_FIX = "            input_shape[dim] = 1\n"


def with_regression(environment: Path, scratch: Path) -> Path:
    """The interpreter of a new environment under `scratch` that differs from `environment` in that one line.

    `environment` is the folder of a virtual environment that holds ExecuTorch 1.2.0, or its interpreter. Everything but
    the edited file is a link into it, so the copy takes a moment and leaves the original as it was.
    """
    original = environment / "bin/python" if environment.is_dir() else environment
    source = _site_packages(original)
    text = (source / _FILE).read_text(encoding="utf-8")
    if text.count(_FIX) != 1:
        raise ValueError(f"{source / _FILE} lacks the line to remove: is it ExecuTorch 1.2.0?")

    folder = scratch / "executorch-regressed"
    subprocess.run([original, "-m", "venv", "--without-pip", "--clear", folder], check=True)
    python = folder / "bin/python"
    copy = _site_packages(python)
    for part in _FILE.parts:
        copy.mkdir(exist_ok=True)
        for entry in source.iterdir():
            # Through a link, the edited file's bytecode would land in the original.
            if entry.name not in (part, "__pycache__"):
                (copy / entry.name).symlink_to(entry)
        source, copy = source / part, copy / part
    copy.write_text(text.replace(_FIX, ""), encoding="utf-8")
    return python


def _site_packages(python: Path) -> Path:
    script = "import sysconfig; print(sysconfig.get_path('purelib'))"
    return Path(subprocess.run([python, "-c", script], check=True, capture_output=True, text=True).stdout.strip())
