#include "attention/attention_check.h"
#include "int8/int8_check.h"

/* Returns NULL for a position that has no place. */
static double *cache_row(const struct host_cache *cache, size_t sequence, size_t head,
                         double position)
{
    size_t pages_per_sequence = cache->page_table ? cache->pages_per_sequence : 1;
    if (position < 0 || position >= pages_per_sequence * cache->page_size)
        return NULL;
    size_t index = (size_t)position / cache->page_size, slot = (size_t)position % cache->page_size;
    double page =
        cache->page_table ? cache->page_table[sequence * pages_per_sequence + index] : sequence;
    if (page < 0 || page >= cache->pages)
        return NULL;
    return cache->rows +
           (((size_t)page * cache->heads + head) * cache->page_size + slot) * cache->head_dim;
}

void kv_cache_write_reference(const struct host_cache *cache, const double *in,
                              const double *starts, const struct host_batch *batch)
{
    for (size_t b = 0; b < batch->batch; b++) {
        for (size_t head = 0; head < cache->heads; head++) {
            for (size_t token = 0; token < batch->length; token++, in += cache->head_dim) {
                double *row = cache_row(cache, b, head, starts[b] + token);
                if (!row || token >= batch->lengths[b])
                    continue;
                for (size_t i = 0; i < cache->head_dim; i++)
                    row[i] = cache->scales ? int8_reference(in[i], cache->scales[head]) : in[i];
            }
        }
    }
}

enum {
    BATCH = 3,
    LENGTH = 9,
    HEADS = 3,
    PAGES = 6,
    PAGE_SIZE = 8,
    PAGES_PER_SEQUENCE = 3
};

/* Some tokens fall before the start, past the end, or on a page that does not exist. */
static const double start_values[BATCH] = {3, -2, 6};
static const double length_values[BATCH] = {LENGTH, 5, LENGTH};
static const double page_values[BATCH * PAGES_PER_SEQUENCE] = {4, 1, -1, 5, 2, 3, 0, PAGES, -1};

/* The keys or the values, on the GPU. */
struct side {
    void *cache, *in;
    const float *scales;
};

static struct side side_expect(const struct trial *trial, struct host_cache host,
                               bundleops_dtype cache_dtype)
{
    size_t rows = PAGES * HEADS * PAGE_SIZE;
    struct array *cache = array_noise(trial, "cache", cache_dtype, rows * host.head_dim);
    struct array *in =
        array_noise(trial, "in", trial->dtype, BATCH * HEADS * LENGTH * host.head_dim);
    struct side side = {cache->device, in->device, NULL};
    host.rows = cache->values;
    if (cache_dtype == BUNDLEOPS_INT8) {
        struct array *scales = array_random(trial, "scales", BUNDLEOPS_FLOAT32, HEADS, 0.5, 2);
        host.scales = scales->values;
        side.scales = scales->device;
    }
    kv_cache_write_reference(&host, in->values, start_values,
                             &(struct host_batch){length_values, BATCH, LENGTH});
    return side;
}

static void kv_cache_case(const struct trial *trial, bundleops_dtype cache_dtype, bool paged)
{
    struct array *starts = array_of(trial, "starts", BUNDLEOPS_INT32, BATCH, start_values);
    struct array *lengths = array_of(trial, "lengths", BUNDLEOPS_INT32, BATCH, length_values);
    struct array *pages =
        array_of(trial, "page_table", BUNDLEOPS_INT32, COUNT_OF(page_values), page_values);
    struct host_cache host = {.page_table = paged ? page_values : NULL,
                              .pages = PAGES,
                              .heads = HEADS,
                              .page_size = PAGE_SIZE,
                              .head_dim = trial->awkward ? 21 : 32,
                              .pages_per_sequence = PAGES_PER_SEQUENCE};
    struct side k = side_expect(trial, host, cache_dtype);
    struct side v = side_expect(trial, host, cache_dtype);
    bundleops_kv_cache cache = {.k = k.cache,
                                .v = v.cache,
                                .k_scales = k.scales,
                                .v_scales = v.scales,
                                .page_table = paged ? pages->device : NULL,
                                .pages = PAGES,
                                .heads = HEADS,
                                .page_size = PAGE_SIZE,
                                .head_dim = host.head_dim,
                                .pages_per_sequence = PAGES_PER_SEQUENCE,
                                .dtype = cache_dtype};
    trial_call(trial, bundleops_kv_cache_write(&cache, k.in, v.in, trial->dtype, starts->device,
                                               lengths->device, BATCH, LENGTH, NULL));
}

static void kv_cache_trial(const struct trial *trial)
{
    kv_cache_case(trial, trial->dtype, false);
    kv_cache_case(trial, trial->dtype, true);
}

static void kv_cache_int8_trial(const struct trial *trial)
{
    kv_cache_case(trial, BUNDLEOPS_INT8, false);
    kv_cache_case(trial, BUNDLEOPS_INT8, true);
}

bool kv_cache_check(char *detail, size_t detail_size)
{
    return trials_run(kv_cache_trial, detail, detail_size);
}

bool kv_cache_int8_check(char *detail, size_t detail_size)
{
    return trials_run(kv_cache_int8_trial, detail, detail_size);
}
