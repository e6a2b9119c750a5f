"""Teaching numba the vector types behind `lanes`, and the operators on them. This writes LLVM's code."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from bgseg.kernels.jit import CHECK_BOUNDS

INT = ir.IntType(32)
_X86_WIDTHS = {"avx512bw": 32, "avx2": 16, "sse2": 8}  # lanes of 16 bits
_STORED = (types.float32, types.uint8, types.int16, types.uint16, types.int32)


class LanesType(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"lanes({count} {element})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager[lanes.element].get_value_type(), lanes.count))


class Row:
    """An array argument while its code is written."""

    def __init__(self, context: Any, builder: Any, value: Any, kind: Any) -> None:
        if kind.layout != "C" or kind.dtype not in _STORED:
            raise TypeError(f"lanes need a contiguous array of float32 or of small integers, not {kind}")
        array = context.make_array(kind)(context, builder, value)
        self._context, self._builder = context, builder
        self.data, self.size, self.dtype = array.data, array.nitems, kind.dtype
        self.element = context.get_data_type(kind.dtype)

    def check(self, start: Any, count: int) -> None:
        if CHECK_BOUNDS:
            builder = self._builder
            first, last = start or self.size.type(0), builder.sub(self.size, self.size.type(count))
            is_outside = builder.or_(
                builder.icmp_signed("<", first, first.type(0)), builder.icmp_signed(">", first, last)
            )
            with builder.if_then(is_outside, likely=False):
                self._context.call_conv.return_user_exc(builder, IndexError, ("lanes are out of bounds",))

    def load(self, start: Any, count: int) -> Any:
        return self._builder.load(
            self._pointer(start, count), align=1, typ=ir.VectorType(self.element, count)
        )

    def store(self, vector: Any, start: Any) -> None:
        self._builder.store(vector, self._pointer(start, vector.type.count), align=1)

    def _pointer(self, start: Any, count: int) -> Any:
        self.check(start, count)
        address = self.data if start is None else self._builder.gep(self.data, [start])
        return self._builder.bitcast(address, ir.VectorType(self.element, count).as_pointer())


def define(function: Any, result: Any, emit: Callable[..., Any], *patterns: Any) -> None:
    """Teach numba a function: `result` is its type, or gives it from the arguments'; `emit` writes it."""

    class Typing(AbstractTemplate):
        key, prefer_literal = function, True

        def generic(self, kinds: Any, keywords: Any) -> Any:
            fits = any(len(p) == len(kinds) and all(map(isinstance, kinds, p, strict=True)) for p in patterns)
            if not fits:
                return None
            return signature(result if isinstance(result, types.Type) else result(*kinds), *kinds)

    def lower(context: Any, builder: Any, site: Any, values: Any) -> Any:
        pairs = zip(values, site.args, strict=True)
        value = emit(builder, *(_operand(context, builder, *pair) for pair in pairs))
        return context.get_dummy_value() if site.return_type == types.none else value

    infer_global(function, types.Function(Typing))
    for pattern in patterns:
        lower_builtin(function, *pattern)(lower)


def _operand(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return Row(context, builder, value, kind)
    if isinstance(kind, types.Float):
        return context.cast(builder, value, kind, types.float32)
    return context.cast(builder, value, kind, types.intp) if isinstance(kind, types.Integer) else value


def indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(INT, len(values)), list(values))


def is_vector(value: Any) -> bool:
    return isinstance(value.type, ir.VectorType)


def is_whole(vector: Any) -> bool:
    return isinstance(vector.element, ir.IntType)


def filled(builder: Any, value: Any, vector: Any) -> Any:
    """Lanes as they are; a number or a truth value in every lane of this type of vector."""
    if is_vector(value):
        return value
    if isinstance(value.type, ir.IntType):
        value = (builder.trunc if is_whole(vector) else builder.sitofp)(value, vector.element)
    first = builder.insert_element(vector(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, first, indices([0] * vector.count))


def alike(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """Both as lanes, of which one at least is already."""
    vector = a.type if is_vector(a) else b.type
    return filled(builder, a, vector), filled(builder, b, vector)


def lanes_among(*kinds: Any) -> LanesType | None:
    return next((kind for kind in kinds if isinstance(kind, LanesType)), None)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Write a call of one of LLVM's own functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def target_has(feature: str) -> bool:
    """Whether numba compiles for a processor with this feature, by LLVM's name."""
    return f"+{feature}" in str(cpu_target.target_context.codegen().magic_tuple()[-1]).split(",")


def multiply_on_x86(builder: Any, instructions: dict[str, str], element: Any, a: Any, b: Any) -> Any:
    """Multiply 16-bit lanes by the widest of these instructions that fits; or give None.

    LLVM does not reliably find them. `element` is the type of the result's lanes.
    """
    for feature, name in instructions.items():
        if target_has(feature) and (width := _X86_WIDTHS[feature]) <= a.type.count:
            result, parts = ir.VectorType(element, 16 * width // element.width), []
            for start in range(0, a.type.count, width):
                pieces = (builder.shuffle_vector(v, v, indices(range(start, start + width))) for v in (a, b))
                parts.append(call(builder, f"llvm.x86.{name}", result, *pieces))
            while len(parts) > 1:
                joined = indices(range(2 * parts[0].type.count))
                parts = [builder.shuffle_vector(*parts[i : i + 2], joined) for i in range(0, len(parts), 2)]
            return parts[0]
    return None


def _define_operators() -> None:
    scalar = (types.Number, types.Boolean)
    pairs = [(LanesType, LanesType), *(p for s in scalar for p in ((LanesType, s), (s, LanesType)))]

    def arithmetic(name: str, of_floats: str, of_whole_numbers: str) -> None:
        def emit(builder: Any, *values: Any) -> Any:
            a, b = alike(builder, *values)
            if is_whole(a.type):
                return getattr(builder, of_whole_numbers)(a, b)
            return getattr(builder, of_floats)(a, b, flags=["contract"])

        for spelling in (name, f"i{name.rstrip('_')}"):  # `+` and `+=`
            define(getattr(operator, spelling), lanes_among, emit, *pairs)

    def comparison(name: str, relation: str) -> None:
        def emit(builder: Any, *values: Any) -> Any:
            a, b = alike(builder, *values)
            return (builder.icmp_unsigned if is_whole(a.type) else builder.fcmp_ordered)(relation, a, b)

        def flags(a: Any, b: Any) -> LanesType:
            return LanesType(types.boolean, (a if isinstance(a, LanesType) else b).count)

        define(getattr(operator, name), flags, emit, *pairs)

    for name in ("add", "sub", "mul"):
        arithmetic(name, f"f{name}", name)
    arithmetic("truediv", "fdiv", "")
    for name, instruction in (("rshift", "lshr"), ("and_", "and_"), ("or_", "or_")):
        arithmetic(name, "", instruction)
    for name, relation in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="), ("ne", "!=")):
        comparison(name, relation)
    define(operator.invert, lanes_among, lambda builder, a: builder.not_(a), (LanesType,))
    define(abs, lanes_among, lambda b, a: call(b, f"llvm.fabs.v{a.type.count}f32", a.type, a), (LanesType,))


_define_operators()
