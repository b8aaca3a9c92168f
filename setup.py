"""Installs nge. Its dependencies are listed in requirements.txt."""

import pathlib

import setuptools

ROOT = pathlib.Path(__file__).parent

setuptools.setup(
    name="nge",
    version="0.3.0",
    description="Neural execution of graph algorithms, in JAX",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    packages=setuptools.find_packages(include=["nge", "nge.*"]),
    package_data={"nge": ["py.typed", "*.pyi"]},
    python_requires=">=3.11",
    install_requires=(ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines(),
    extras_require={
        "plot": ["matplotlib>=3.8"],
        "tensorboard": ["tensorboardX>=2.6"],
        "dev": [
            "build",
            "chex",  # For the tests alone: its newest would upgrade Colab's absl-py.
            "import-linter",
            "ipykernel",
            "matplotlib",
            "mypy",
            "nbclient",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=70",
            "tensorboardX",
            "types-tabulate",
            "types-tqdm",
        ],
    },
)
