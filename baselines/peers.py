"""Other libraries get an environment of their own, since they bring TensorFlow or PyTorch."""

import pathlib
import subprocess
import sys


def install_peers(folder: pathlib.Path, *requirements: pathlib.Path) -> pathlib.Path:
    """The Python of an environment that has the packages in some lists."""
    python = folder / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    lists = [f"--requirement={each}" for each in requirements]
    subprocess.run([python, "-m", "pip", "install", "-q", *lists], check=True)
    return python
