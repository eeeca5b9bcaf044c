/* Says which files the loader really gave this process. Needs no driver. */
#include "common/library.h"
#include "worker/worker.h"

#include <nccl.h>

static void reply_library(const char *name, const char *file, const char *version)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    if (library)
        reply("library\t%s\t%s\t%s", name, message_field(library_path(library)), version);
}

/* By symbol rather than by name, so that a preloaded replacement shows. */
static void reply_owner(const char *name, const char *symbol, const char *version)
{
    Dl_info owner;
    if (dladdr(dlsym(RTLD_DEFAULT, symbol), &owner))
        reply_library(name, owner.dli_fname, version);
}

static const char *nccl_version(void)
{
    int code = 0;
    if (ncclGetVersion(&code) != ncclSuccess)
        return "";
    return text_format("%d.%d.%d", code / 10000, code / 100 % 100, code % 100);
}

/* Some runtimes answer only when there is a driver. */
static const char *cudart_version(void)
{
    int code = 0;
    if (cudaRuntimeGetVersion(&code) != cudaSuccess)
        return "";
    return text_format("%d.%d", code / 1000, code % 1000 / 10);
}

bool serve_libraries(const struct message *request)
{
    (void)request;
    reply_owner("nccl", "ncclGetVersion", nccl_version());
    reply_owner("cudart", "cudaRuntimeGetVersion", cudart_version());
    reply_library("bundleops", "libbundleops.so", "");
    reply_library("libstdc++", "libstdc++.so.6", "");
    return true;
}
