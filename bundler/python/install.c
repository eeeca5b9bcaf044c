/* The locked wheels of an environment, on top of its conda packages. */
#include "install/python.h"
#include "install/system.h"
#include "python/cuda_wheels.h"
#include "python/python.h"
#include "python/wheel.h"
#include "python/wheel_rows.h"

static package_refs first_of_each_name(const package_refs *wheels)
{
    package_refs firsts = {0};
    struct map seen = {0};
    list_each (wheel, wheels) {
        if (!map_get(&seen, (*wheel)->name))
            list_push(&firsts, *wheel);
        map_put(&seen, (*wheel)->name, *wheel);
    }
    return firsts;
}

static int wheel_lay_out(const struct package *package, const struct result *contents,
                         const char *site_packages, struct placed_wheel *placed, struct error *err)
{
    if (wheel_open(contents, package->file, &placed->wheel, err) < 0 ||
        wheel_row_confirm(package, &placed->wheel.distribution, err) < 0)
        return -1;
    placed->owner = keep_copy(owner_of_package(package), sizeof *placed->owner);
    placed->owner->license = placed->wheel.distribution.license;
    tree_reserve(&placed->files, contents->files.count);
    return wheel_place(&placed->wheel, placed->owner, site_packages, &placed->files, err);
}

int wheels_add(const struct fetcher *fetcher, const struct lock *lock, const package_refs *wheels,
               const char *site_packages, struct tree *tree, struct error *err)
{
    if (!wheels->count)
        return 0;
    if (!site_packages)
        return fail(err, "the lock has wheels but no Python");
    package_refs chosen = first_of_each_name(wheels);
    struct result *contents = keep_array(struct result, chosen.count);
    if (fetch_unpacked(fetcher, &chosen, contents, err) < 0)
        return -1;
    struct placed_wheel *placed = keep_array(struct placed_wheel, chosen.count);
    for (size_t i = 0; i < chosen.count; i++)
        if (wheel_lay_out(chosen.items[i], &contents[i], site_packages, &placed[i], err) < 0)
            return -1;
    cuda_wheels_adapt(lock, &chosen, placed, tree);
    size_t count = 0;
    for (size_t i = 0; i < chosen.count; i++) {
        wheel_record(&placed[i].wheel, placed[i].owner, site_packages, &placed[i].files);
        count += placed[i].files.entries.count;
    }
    tree_reserve(tree, count);
    for (size_t i = 0; i < chosen.count; i++)
        tree_add_tree(tree, &placed[i].files);
    return tree_seal(tree, err);
}

int wheels_install(const struct fetcher *fetcher, const struct lock *lock, enum environment env,
                   struct tree *tree, struct error *err)
{
    const char *site_packages = python_site_packages(lock, env);
    package_refs wheels = lock_select(lock, PACKAGE_WHEEL, env);
    /* Python's start-up hook, for engines that skip the entrypoint. */
    if (env == ENV_RUN && site_packages)
        system_add_embedded(tree, &system_owner, "rootfs/site-packages", site_packages);
    if (tree_seal(tree, err) < 0 ||
        wheels_add(fetcher, lock, &wheels, site_packages, tree, err) < 0)
        return -1;
    return env == ENV_RUN ? wheel_rows_check_complete(fetcher, lock, err) : 0;
}
