#include <stdint.h>
#include <string.h>

#include "base/files.h"
#include "manifest/manifest.h"

/* Globs with several stars could search the whole machine. */
static bool has_several_stars(const uint8_t *bytes, size_t size)
{
    return memchr(bytes, '*', size) != memrchr(bytes, '*', size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (has_several_stars(bytes, size))
        return 0;
    /* The seeds name files of the repository, from whose root fuzzers are run. */
    struct manifest manifest = {.path = "fuzz.toml", .dir = path_absolute("."), .stem = "fuzz"};
    struct error err = {0};
    if (manifest_parse((const char *)bytes, size, &manifest, &err) < 0) {
        if (!text_starts(err.message, manifest.path))
            abort();
    } else if (!manifest.versions.cuda.text || manifest.target.gpus.count == 0) {
        abort();
    }
    keep_release_all();
    return 0;
}
