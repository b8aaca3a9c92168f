"""Learning from answers alone: the tables of docs/answers.md."""
