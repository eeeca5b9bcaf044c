/* Preloaded into real workers: flips the last value of every all-gather's result. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

enum {
    NCCL_FLOAT32 = 7,
    SPOILT_BYTE = 0x55,
};

int ncclAllGather(const void *input, void *output, size_t count, int type, void *communicator,
                  void *stream)
{
    int (*all_gather)(const void *, void *, size_t, int, void *, void *) =
        dlsym(RTLD_NEXT, "ncclAllGather");
    int (*rank_count)(void *, int *) = dlsym(RTLD_NEXT, "ncclCommCount");
    int (*fill)(void *, int, size_t, void *) = dlsym(RTLD_NEXT, "cudaMemsetAsync");

    int world;
    int result = all_gather(input, output, count, type, communicator, stream);
    rank_count(communicator, &world);
    size_t bytes = count * (size_t)world * (type == NCCL_FLOAT32 ? 4 : 2);
    fill((char *)output + bytes - 1, SPOILT_BYTE, 1, stream);
    return result;
}
