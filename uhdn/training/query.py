"""`--where`: a pandas query, held to the part of that language that cannot run code."""

import ast
from collections.abc import Collection

import pandas as pd

from uhdn.errors import UhdnError

EXAMPLE = "flow_px > 20 and transfer == 'hlg'"
METHODS = (
    *("between", "isin", "isna", "notna"),
    *("str.contains", "str.startswith", "str.endswith"),
)
_PLAIN = (
    *(ast.Compare, ast.BoolOp, ast.UnaryOp, ast.BinOp, ast.Constant, ast.List, ast.Tuple),
    *(ast.cmpop, ast.boolop, ast.unaryop, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.BitAnd, ast.BitOr),
)


def select(table: pd.DataFrame, query: str) -> pd.DataFrame:
    """The rows of `table` for which `query` is true."""
    try:
        tree = ast.parse(query.strip(), mode="eval").body
        _check(tree, list(table.columns))
        if "`" in query:  # pandas would read it otherwise than Python just did
            raise ValueError("it has a backtick")
        chosen = table.eval(ast.unparse(tree), engine="python", local_dict={}, global_dict={})
        if not isinstance(chosen, pd.Series) or not pd.api.types.is_bool_dtype(chosen):
            raise ValueError("it is not true or false of each sample")
    except Exception as error:  # pandas and pyarrow raise a dozen kinds
        cause = error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0]
        raise UhdnError(
            f'cannot use --where {query!r}: {cause}.\nCompare columns, as in "{EXAMPLE}".'
        ) from None
    return table[chosen]


def _check(node: ast.AST, columns: Collection[str]) -> None:
    if isinstance(node, ast.Name):
        if node.id not in columns:
            raise ValueError(f"there is no column {node.id!r}, only {', '.join(columns)}")
    elif isinstance(node, ast.Call):
        column, _, method = ast.unparse(node.func).partition(".")
        if method not in METHODS:
            raise ValueError(f"the only calls are a column's {', '.join(METHODS)}")
        for part in (ast.Name(column), *node.args, *(word.value for word in node.keywords)):
            _check(part, columns)
    elif isinstance(node, _PLAIN):
        for child in ast.iter_child_nodes(node):
            _check(child, columns)
    else:
        raise ValueError(f"{ast.unparse(node) or 'that operator'} is not allowed")
