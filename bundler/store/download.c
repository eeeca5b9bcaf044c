/* Downloads go to scratch space, and enter the store by rename once their hash is right. */
#include "base/files.h"
#include "base/report.h"
#include "net/http.h"
#include "store/layout.h"
#include "store/parcel.h"

struct delivery {
    struct store *store;
    parcel_list claimed;
    struct download *downloads; /* one for each of those */
    parcel_listener *arrived;
    void *context;
};

static const char *download_name(const struct parcel *parcel)
{
    return store_name(AREA_DOWNLOADS, &parcel->package->sha256);
}

static void delivery_drop(struct delivery *delivery)
{
    list_each (parcel, &delivery->claimed)
        if (!(*parcel)->downloaded)
            store_unclaim(delivery->store, download_name(*parcel));
}

static int download_accept(void *context, size_t index, struct error *err)
{
    struct delivery *delivery = context;
    struct parcel *parcel = delivery->claimed.items[index];
    const char *path = store_path(delivery->store, download_name(parcel));
    if (dir_make(path_parent(path), err) < 0)
        return -1;
    if (rename(delivery->downloads[index].to_path, path) < 0)
        return fail_errno(err, "cannot create %s", path);
    parcel->path = path;
    parcel->downloaded = true;
    store_unclaim(delivery->store, download_name(parcel));
    return delivery->arrived(delivery->context, parcel, err);
}

/* Takes those that nobody else is downloading, and leaves the others in `busy`. */
static int parcels_claim(struct delivery *delivery, const parcel_list *parcels, parcel_list *busy,
                         struct error *err)
{
    list_each (each, parcels) {
        struct parcel *parcel = *each;
        const char *name = download_name(parcel), *path = store_path(delivery->store, name);
        if (!store_try_claim(delivery->store, name)) {
            list_push(busy, parcel);
        } else if (supply_check_copy(parcel->package, path, false) != COPY_GOOD) {
            list_push(&delivery->claimed, parcel);
        } else {
            store_unclaim(delivery->store, name);
            parcel->path = path;
            if (delivery->arrived(delivery->context, parcel, err) < 0)
                return -1;
        }
    }
    return 0;
}

static int claimed_download(struct delivery *delivery, const char *scratch, struct error *err)
{
    size_t count = delivery->claimed.count;
    uint64_t total = 0;
    delivery->downloads = keep_array(struct download, count);
    for (size_t i = 0; i < count; i++) {
        const struct parcel *parcel = delivery->claimed.items[i];
        const struct package *package = parcel->package;
        const char *to_path = path_join(scratch, digest_hex(&package->sha256));
        delivery->downloads[i] =
            (struct download){parcel->url, to_path, package->size, package->sha256};
        total += package->size;
        if (parcel->problem)
            report_warning("%s; fetching %s again", parcel->problem, package->file);
    }
    report_step("Downloading %zu file%s (%s)", count, count == 1 ? "" : "s", text_size(total));
    return http_download(delivery->downloads, count, download_accept, delivery, err);
}

static int round_run(struct delivery *delivery, const parcel_list *parcels, parcel_list *busy,
                     struct error *err)
{
    if (parcels_claim(delivery, parcels, busy, err) < 0)
        return -1;
    if (!delivery->claimed.count)
        return 0;
    const char *scratch = store_scratch(delivery->store, err);
    if (!scratch)
        return -1;
    int status = claimed_download(delivery, scratch, err);
    path_remove(scratch);
    return status;
}

int parcels_download(const struct supply *supply, const parcel_list *parcels,
                     parcel_listener *arrived, void *context, struct error *err)
{
    for (parcel_list awaited = *parcels; awaited.count;) {
        scoped(delivery_drop) struct delivery delivery = {
            .store = supply->store, .arrived = arrived, .context = context};
        parcel_list busy = {0};
        if (round_run(&delivery, &awaited, &busy, err) < 0)
            return -1;
        if (busy.count) { /* we hold no claim by now, so nobody waits in a circle */
            store_claim(supply->store, download_name(busy.items[0]));
            store_unclaim(supply->store, download_name(busy.items[0]));
        }
        awaited = busy;
    }
    return 0;
}
