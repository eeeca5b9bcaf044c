"""Usage: compile_bytecode.py OUT SOURCE... Writes each source's bytecode at its path below OUT.

The bytecode is checked by its source's hash: an image's fixed timestamps void the usual kind.
"""

import importlib.util
import py_compile
import sys
import warnings


def main() -> None:
    out_dir, *sources = sys.argv[1:]
    warnings.simplefilter("ignore")
    for source in sources:
        try:
            py_compile.compile(
                source,
                cfile=out_dir + importlib.util.cache_from_source(source),
                doraise=True,
                invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH,
            )
        except py_compile.PyCompileError as error:
            # Packages ship templates, and code for other Pythons, that nobody imports.
            print(error)


if __name__ == "__main__":
    main()
