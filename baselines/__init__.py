"""The experiments behind the manual's figures. Each has a folder, and shares the modules here."""

import pathlib

ROOT = pathlib.Path(__file__).parent
