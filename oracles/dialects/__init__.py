"""Where each dialect departs from the rules as the oracles state them, which is ONNX's way.

A dialect's module has `STANCES`, its own stance on any rule, and may have `before(rules, op, operands, args)` and
`after(rules, op, operands, args, result)`, which apply further rules around the oracle's own.
"""
