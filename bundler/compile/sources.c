#include "compile/sources.h"

#include <string.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/files.h"
#include "compile/includes.h"

#define MAX_SOURCE_SIZE (256 * MIB)
#define DEFERRED_TEXT "#error \"" DEFERRED_MARK "\"\n"
#define OUT_OF_REACH_TEXT                                                                          \
    "#error \"this file is hidden, or outside the directories that a kernel may read: "            \
    "add its directory to `include`\"\n"

enum {
    MAX_BARE_HEADER_DEPTH = 4 /* as in cuda/std/atomic; it keeps data sets out */
};

static const char *const header_patterns[] = {"*.h",   "*.hh",  "*.hpp", "*.hxx", "*.h++",
                                              "*.cuh", "*.inc", "*.inl", "*.def", "*.ipp",
                                              "*.tpp", "*.tcc", NULL};

struct scanned {
    bool exists;
    struct source_file file;
    struct includes includes;
};

struct gatherer {
    struct source_set *set;
    struct gathered *gathered;
    struct map tried, taken; /* names with their directories, and files */
    LIST(const struct scanned *) queue;
};

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Hidden directories hold keys and tokens rather than headers. */
static bool is_in_reach(const struct source_set *set, const char *path)
{
    list_each (dir, &set->host_dirs)
        if (path_is_under(path, *dir) && !strstr(path + strlen(*dir), "/."))
            return true;
    return false;
}

static int host_file_read(const char *path, struct content *content, struct error *err)
{
    size_t size = 0;
    const char *text = file_read(path, MAX_SOURCE_SIZE, &size, err);
    if (!text)
        return -1;
    *content = (struct content){.bytes = text, .size = size, .digest = digest_of(text, size)};
    return 0;
}

struct header_search {
    const char *dir;
    text_list *found;
};

static int header_visit(void *context, const char *relative, const struct stat *status,
                        struct error *err)
{
    (void)err;
    const struct header_search *search = context;
    const char *name = path_name(relative);
    if (name[0] == '.')
        return WALK_SKIP;
    if (S_ISDIR(status->st_mode))
        return access(path_join(search->dir, relative), R_OK | X_OK) < 0 ? WALK_SKIP : 0;
    bool is_bare = !strchr(name, '.') && !(status->st_mode & S_IXUSR && S_ISREG(status->st_mode)) &&
                   text_split(relative, "/").count <= MAX_BARE_HEADER_DEPTH;
    if ((is_bare || text_matches_any(name, header_patterns)) &&
        is_file(path_join(search->dir, relative)))
        list_push(search->found, path_join(search->dir, relative));
    return 0;
}

static const text_list *headers_below(struct source_set *set, const char *dir)
{
    text_list *found = map_get(&set->headers_by_dir, dir);
    if (found)
        return found;
    found = keep(sizeof *found);
    map_put(&set->headers_by_dir, dir, found);
    if (set->host_dirs.count)
        dir_walk(dir, header_visit, &(struct header_search){dir, found}, &(struct error){0});
    return found;
}

/* Each file is read once, so an edit in mid-build cannot part its text from its hash. */
static const struct scanned *file_scan(struct source_set *set, const char *path, struct error *err)
{
    struct scanned *scanned = map_get(&set->seen, path);
    if (scanned)
        return scanned;
    scanned = keep(sizeof *scanned);
    map_put(&set->seen, path, scanned);
    struct content *content = &scanned->file.content;
    if (set->host_dirs.count ? !is_file(path) : !embedded_text(path + 1))
        return scanned;
    if (!set->host_dirs.count)
        *content = content_of_text(embedded_text(path + 1));
    else if (!is_in_reach(set, path))
        *content = content_of_text(OUT_OF_REACH_TEXT);
    else if (host_file_read(path, content, err) < 0)
        return NULL;
    scanned->exists = true;
    scanned->file.path = path;
    scanned->includes = includes_find(content->bytes, content->size);
    return scanned;
}

int source_path_check(const char *path, struct error *err)
{
    struct stat real, textual;
    if (!strstr(path, "/..") || stat(path, &real) < 0 ||
        (stat(path_normalize(path), &textual) == 0 && real.st_dev == textual.st_dev &&
         real.st_ino == textual.st_ino))
        return 0;
    fail(err, "the path %s leaves a symbolic link by \"..\", which a compile cannot follow", path);
    return fail_hint(err, "in `sources`, `include` and `flags`, name the directory that the link "
                          "leads to instead of the link");
}

static void route_note(const char *dir, const char *name, struct gathered *gathered)
{
    text_list parts = text_split(name, "/");
    for (size_t i = 0; i + 1 < parts.count; i++) {
        const char *next = path_normalize(path_join(dir, parts.items[i]));
        if (text_equal(parts.items[i], ".."))
            text_list_add_once(&gathered->left_dirs, dir);
        else if (!text_equal(next, dir))
            text_list_add_once(&gathered->entered_dirs, next);
        dir = next;
    }
}

static int file_take(struct gatherer *gatherer, const char *path, struct error *err)
{
    const struct scanned *scanned = file_scan(gatherer->set, path, err);
    if (scanned && scanned->exists && !map_get(&gatherer->taken, path)) {
        map_put(&gatherer->taken, path, path);
        list_push(&gatherer->gathered->files, scanned->file);
        list_push(&gatherer->queue, scanned);
    }
    return scanned ? 0 : -1;
}

static int name_try(struct gatherer *gatherer, const char *dir, const char *name, struct error *err)
{
    const char *written = path_join(dir, name);
    if (gatherer->set->host_dirs.count) {
        const char *route = text_format("%s//%s", dir, name);
        if (map_get(&gatherer->tried, route))
            return 0;
        map_put(&gatherer->tried, route, route);
        if (!is_file(written))
            return 0;
        if (source_path_check(written, err) < 0)
            return -1;
        route_note(dir, name, gatherer->gathered);
    }
    return file_take(gatherer, path_normalize(written), err);
}

/* Tries every directory, since #include_next goes past the first. */
static int names_try(struct gatherer *gatherer, const char *own_dir, const text_list *names,
                     struct error *err)
{
    list_each (name, names) {
        if (**name == '/')
            continue;
        if (name_try(gatherer, own_dir, *name, err) < 0)
            return -1;
        list_each (dir, &gatherer->set->include_dirs)
            if (name_try(gatherer, *dir, *name, err) < 0)
                return -1;
    }
    return 0;
}

static int absolute_names_refuse(const struct source_set *set, const struct scanned *scanned,
                                 struct error *err)
{
    list_each (name, &scanned->includes.names) {
        if (**name != '/' || !is_in_reach(set, path_normalize(*name)) || !is_file(*name))
            continue;
        fail(err, "%s includes %s by an absolute path, which a compile does not see",
             scanned->file.path, *name);
        return fail_hint(err, "write the path relative to the file that includes it");
    }
    return 0;
}

/* `#include MACRO` could mean any header within reach, or any file that a macro names. */
static int computed_try(struct gatherer *gatherer, const char *own_dir, struct error *err)
{
    struct source_set *set = gatherer->set;
    text_list dirs = {0}, words = {0};
    list_push(&dirs, own_dir);
    text_list_extend(&dirs, set->include_dirs.items);
    text_list_extend(&words, set->macro_words.items);
    list_each (scanned, &gatherer->queue)
        text_list_extend(&words, (*scanned)->includes.macro_words.items);
    list_each (dir, &dirs) {
        const text_list *headers = headers_below(set, *dir);
        list_each (header, headers)
            if (text_matches_any(*header, header_patterns) && file_take(gatherer, *header, err) < 0)
                return -1;
    }
    return names_try(gatherer, own_dir, &words, err);
}

static int queue_follow(struct gatherer *gatherer, struct error *err)
{
    text_list computing_dirs = {0};
    for (size_t next = 0; next < gatherer->queue.count;) {
        for (; next < gatherer->queue.count; next++) {
            const struct scanned *scanned = gatherer->queue.items[next];
            const char *dir = path_parent(scanned->file.path);
            if (absolute_names_refuse(gatherer->set, scanned, err) < 0 ||
                names_try(gatherer, dir, &scanned->includes.names, err) < 0)
                return -1;
            if (scanned->includes.is_computed && gatherer->set->host_dirs.count)
                text_list_add_once(&computing_dirs, dir);
        }
        list_each (dir, &computing_dirs)
            if (computed_try(gatherer, *dir, err) < 0)
                return -1;
    }
    return 0;
}

/* A package's header searches the user's directories too, and cannot be scanned beforehand. */
static void rest_defer(struct gatherer *gatherer)
{
    struct content placeholder = content_of_text(DEFERRED_TEXT);
    list_each (dir, &gatherer->set->include_dirs) {
        const text_list *headers = headers_below(gatherer->set, *dir);
        list_each (header, headers) {
            if (!map_get(&gatherer->taken, *header))
                list_push(&gatherer->gathered->files, (struct source_file){.path = *header,
                                                                           .content = placeholder,
                                                                           .deferred = *header});
            map_put(&gatherer->taken, *header, *header);
        }
    }
}

int sources_gather(struct source_set *set, const char *path, struct gathered *gathered,
                   struct error *err)
{
    *gathered = (struct gathered){0};
    struct gatherer gatherer = {.set = set, .gathered = gathered};
    list_each (forced, &set->forced_paths)
        if (file_take(&gatherer, *forced, err) < 0)
            return -1;
    if (file_take(&gatherer, path, err) < 0 ||
        (set->forced_names.count &&
         names_try(&gatherer, set->host_dirs.items[0], &set->forced_names, err) < 0) ||
        queue_follow(&gatherer, err) < 0)
        return -1;
    rest_defer(&gatherer);
    return 0;
}

int sources_read_deferred(source_list *files, struct error *err)
{
    list_each (file, files) {
        if (file->deferred && host_file_read(file->deferred, &file->content, err) < 0)
            return -1;
        file->deferred = NULL;
    }
    return 0;
}
