"""One module for each rule: its page (the docstring), its check and its fix."""
