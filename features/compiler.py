"""numba's compiler, made to do each piece of work once.

Left alone, numba turns every function into a finished library: it wraps it for Python and for C, optimizes
it three times and emits machine code. It does so again for each constant that a caller passes. Most kernels
are only ever inlined into others, so nearly all of that is thrown away.

This module and `kernel_cache` use names that numba does not document, which is why its version is bounded.
"""

import gc
from collections.abc import Callable
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.types.functions import Dispatcher
from numba.core.types.misc import unliteral

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    # Without numba's runtime, calls between kernels count no references, which is most of their cost.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The code of a kernel that Python calls, with all that it calls in turn."""

    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module include these."""
        module.data_layout = self._codegen._data_layout


class _CalleeLibrary(_EntryLibrary):
    """The code of a kernel that another calls. It becomes machine code only as a part of that one."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        is_callee = state.flags.no_cpython_wrapper
        library_class = _CalleeLibrary if is_callee else _EntryLibrary
        state.library = library_class(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        state.flags.no_compile = is_callee
        was_collecting = gc.isenabled()
        gc.disable()  # The compiler's many small objects would set off search after search.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels see it."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """A constant argument counts as any value of its type. Inlining makes use of it all the same."""
        return super().get_call_template(tuple(map(unliteral, arguments)), keywords)

    def add_overload(self, compiled: Any) -> None:
        """Callers look the code up by its entry point. It has none, so its description stands in."""
        self.overloads[tuple(compiled.signature.args)] = compiled._replace(entry_point=compiled.fndesc)
        self.targetctx.insert_user_function(compiled.fndesc, compiled.fndesc, [compiled.library])


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function that is compiled for the types of its arguments when Python first calls it with them."""

    def __init__(self, function: Callable[..., Any], cache: object) -> None:
        self._callee = _Callee(function, {}, _OPTIONS | {"no_cpython_wrapper": True}, _KernelCompiler)
        super().__init__(function, {}, dict(_OPTIONS), _KernelCompiler)
        self._cache = cache

    @property
    def _numba_type_(self) -> Any:
        return Dispatcher(self._callee)

    def __reduce__(self) -> str:
        """Pickled by name, as a function is."""
        return str(self.py_func.__name__)
