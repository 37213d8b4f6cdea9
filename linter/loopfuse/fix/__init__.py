"""The engine that applies fixes: it edits files with libcst, and copies the guard to where they can import it."""
