"""Runs in the environment `pva`. It takes code, and answers with the value of its last expression, as lines of JSON."""

import ast
import json
import os
import sys
import traceback

answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
variables = {"__name__": "__main__"}

for line in sys.stdin:
    code, given = json.loads(line)
    variables |= given
    try:
        tree = ast.parse(code)
        last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
        exec(compile(tree, "<test>", "exec"), variables)
        value = eval(compile(ast.fix_missing_locations(ast.Expression(last)), "<test>", "eval"), variables)
        answer = json.dumps({"value": value}, default=lambda other: getattr(other, "tolist", other.__repr__)())
    except Exception:
        answer = json.dumps({"error": traceback.format_exc()})
    print(answer, file=answers)
