"""The plain data that the stages hand to each other. Nothing here imports another stage."""
