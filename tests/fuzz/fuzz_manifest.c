#include <stdint.h>

#include "base/files.h"
#include "manifest/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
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
