#include "pipeline/user_files.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/report.h"

static const char *const mounted_at_run_time[] = {"/dev", "/proc", "/sys", "/tmp", "/run"};

static const char *destination_of(const struct file_copy *copy, const struct tree *packages)
{
    struct stat status;
    const struct entry *there = tree_resolve(packages, copy->to);
    bool into_directory = text_equal(copy->to, "/") || (there && there->type == FILE_DIRECTORY);
    if (into_directory && stat(copy->from, &status) == 0 && !S_ISDIR(status.st_mode))
        return path_join(copy->to, path_name(copy->from));
    return copy->to;
}

/* With the links among its directories followed, so that one file has one name. */
static const char *path_in_real_dir(const char *path)
{
    scoped(buffer_drop) char *dir = realpath(path_parent(path), NULL);
    return dir ? path_join(dir, path_name(path)) : path_absolute(path);
}

static const char *dir_made_real(const char *path)
{
    scoped(buffer_drop) char *real = path_is_directory(path) ? realpath(path, NULL) : NULL;
    return real ? text_copy(real) : path;
}

int user_files_gather(const struct project *project, const struct tree *packages,
                      const char *output, struct tree *files, struct error *err)
{
    /* With `from = "."`, an image would otherwise hold the one before it. */
    const char *area = store_area_dir(project->store, AREA_INDEXES, err);
    if (!area)
        return -1;
    text_list left_out = {0};
    const char *image = path_in_real_dir(output);
    text_list_add(&left_out, image, text_format("%s.partial", image), text_format("%s.sig", image),
                  dir_made_real(path_parent(area)));

    list_each (copy, &project->manifest.files) {
        const char *path = destination_of(copy, packages);
        struct owner *owner = keep(sizeof *owner);
        *owner = (struct owner){.kind = OWNER_FILES, .name = path};
        if (tree_add_host_except(files, owner, path, dir_made_real(copy->from), &left_out, err) < 0)
            return fail_context(err, "%s", manifest_where(&project->manifest, copy->line));
    }
    return 0;
}

static bool is_mounted_at_run_time(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(mounted_at_run_time); i++)
        if (path_is_under(path, mounted_at_run_time[i]))
            return true;
    return false;
}

void user_files_warn_of_broken_links(const struct tree *image)
{
    list_each (entry, &image->entries)
        if (entry->owner->kind == OWNER_FILES && entry->type == FILE_LINK &&
            !is_mounted_at_run_time(entry->target) && !tree_resolve(image, entry->path))
            report_warning("%s is a link to %s, which is not in the image; add that to [[files]], "
                           "or mount it at run time",
                           entry->path, entry->target);
}
