"""A spawned process cannot import a package's `__main__`, so the work lies in `rows`."""

from baselines.large_graphs.rows import main

main()
