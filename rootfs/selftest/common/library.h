/* Shared libraries that are opened at run time. */
#ifndef SELFTEST_LIBRARY_H
#define SELFTEST_LIBRARY_H

#include <dlfcn.h>

/* Sets a function pointer to the named symbol; false if the library lacks it. */
#define LIBRARY_BIND(library, pointer, name) ((*(void **)&(pointer) = dlsym(library, name)) != NULL)

/* The file behind a handle from dlopen, with links resolved. */
char *library_path(void *library);

#endif
