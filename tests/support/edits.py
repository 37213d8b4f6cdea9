"""Seeded edits of the kinds that people make, inside and round functions. Any of them may change a verdict."""

import ast
import keyword
import re


class Editor:
    """Each public method makes one kind of edit to `lines`, or raises IndexError if the file has no place for it."""

    def __init__(self, text, chance, donors):
        self.lines = text.split("\n")
        self._chance, self._donors = chance, donors
        self._tree = ast.parse(text)
        nodes = list(ast.walk(self._tree))
        self._functions = _functions(self._tree)
        self._classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
        self._inner = [node for each in self._functions for node in ast.walk(each) if _is_simple(node)]
        self._outer = [node for holder in (self._tree, *self._classes) for node in holder.body]

    def change_a_line(self):
        line = self._chance.choice(self._inner).lineno - 1
        tokens = [each for each in re.finditer(r"\w+", self.lines[line]) if not keyword.iskeyword(each[0])]
        token = self._chance.choice(tokens)
        other = str(int(token[0]) + 1) if token[0].isdecimal() else self._word()
        self.lines[line] = self.lines[line][: token.start()] + other + self.lines[line][token.end() :]

    def add_a_statement(self):
        donor = self._chance.choice([node for node in ast.walk(self._donor()) if _is_simple(node)])
        self._insert(self._chance.choice(self._inner), ast.unparse(donor))

    def extend_a_function(self):
        function = self._chance.choice(self._functions)
        self.lines.insert(function.end_lineno, " " * function.body[0].col_offset + f"{self._word()}()")

    def remove_a_statement(self):
        self._remove(self._chance.choice(self._inner))

    def add_a_comment(self):
        self._insert(self._chance.choice(self._inner + self._outer), f"# See {self._word()} for why.")

    def add_blank_lines(self):
        self._insert(self._chance.choice(self._outer), "\n" * self._chance.randrange(120))

    def write_a_docstring(self):
        first = self._chance.choice([self._tree, *self._classes, *self._functions]).body[0]
        if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):
            self._remove(first)
        self._insert(first, f'"""Works out the result.\n\nSee also {self._word()} and {self._word()}.\n"""')

    def add_a_helper(self):
        helper = self._donor()
        helper.name += "_too"
        self._insert(self._chance.choice(self._outer), ast.unparse(helper) + "\n")

    def add_a_namesake(self):
        self._insert(self._chance.choice(self._outer), ast.unparse(self._donor()) + "\n")

    def remove_a_definition(self):
        self._remove(self._chance.choice(self._outer))

    def move_a_definition(self):
        moved, after = (self._chance.choice(self._tree.body) for _ in range(2))
        code = self.lines[_first(moved) : moved.end_lineno]
        self.lines[_first(moved) : moved.end_lineno] = [""] * len(code)
        self.lines[after.end_lineno : after.end_lineno] = code

    def rename_a_function(self):
        function = self._chance.choice(self._functions)
        line = function.lineno - 1
        self.lines[line] = self.lines[line].replace(f"def {function.name}", f"def {self._word()}")

    def add_a_decorator(self):
        self._insert(self._chance.choice(self._functions), self._chance.choice(["@staticmethod", f"@{self._word()}"]))

    def add_an_import(self):
        choices = ["import textwrap", "from decimal import Decimal", "import yaml", f"from os import {self._word()}"]
        self._insert(self._chance.choice(self._tree.body), self._chance.choice(choices))

    def change_what_is_imported(self):
        imports = [each for each in self._tree.body if isinstance(each, ast.ImportFrom)]
        node = self._chance.choice(imports)
        names = [*map(ast.unparse, node.names), self._word(), f"{self._word()} as {self._word()}"]
        taken = self._chance.sample(names, self._chance.randrange(1, len(names) + 1))
        self.lines[node.lineno - 1 : node.end_lineno] = [
            f"from {'.' * node.level}{node.module or ''} import (",
            *(f"    {name}," for name in taken),
            ")",
        ]

    def add_a_constant(self):
        name = self._chance.choice(["PAGE_WIDTH", self._word()])
        self._insert(self._chance.choice(self._outer), f"{name} = {self._chance.choice([None, 80])}")

    def _donor(self):
        return self._chance.choice(_functions(ast.parse(self._chance.choice(self._donors))))

    def _word(self):
        names = re.findall(r"[A-Za-z_]\w*", "\n".join(self.lines))
        return self._chance.choice([name for name in names if not keyword.iskeyword(name)])

    def _insert(self, before, code):
        self.lines[_first(before) : _first(before)] = [" " * before.col_offset + line for line in code.split("\n")]

    def _remove(self, node):
        del self.lines[_first(node) : node.end_lineno]


KINDS = [name for name in vars(Editor) if not name.startswith("_")]


def edited(text, kind, chance, donors):
    """The text after an edit that leaves it valid, or else as it was. New code is taken from the donors' texts."""
    editor = Editor(text, chance, donors)
    try:
        getattr(editor, kind)()
        ast.parse("\n".join(editor.lines))
    except IndexError, SyntaxError:
        return text
    return "\n".join(editor.lines)


def _functions(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]


def _is_simple(node):
    return isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.Raise | ast.Break) or (
        isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant)
    )


def _first(node):
    return (getattr(node, "decorator_list", None) or [node])[0].lineno - 1
