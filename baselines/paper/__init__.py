"""The paper's tables: a flag file for each row, and the commands that run them."""
