"""Speed on graphs of awkward shapes, and with fresh samples."""
