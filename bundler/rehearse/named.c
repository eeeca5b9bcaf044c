#include "rehearse/named.h"

#include <string.h>

#include "base/files.h"
#include "install/python.h"
#include "python/frameworks.h"
#include "python/pypi_section.h"

/* What projects put into site-packages by accident. */
static const char *const strays[] = {
    "test",    "tests",       "testing", "test_*",     "conftest", "doc",      "docs",
    "example", "examples",    "samples", "benchmark*", "scripts",  "tools",    "build",
    "setup",   "third_party", "src",     "__init__",   "__main__", "*__mypyc", NULL};
static const char *const not_identifiers[] = {"", "[0-9]*", "*[!A-Za-z0-9_]*", NULL};
static const char *const info_dirs[] = {"*.dist-info", "*.egg-info", NULL};

/* All that one owner put into site-packages. */
struct installed {
    const struct owner *owner;
    struct named_package package;
    text_list distributions;
    size_t rank; /* of its modules */
};
typedef LIST(struct installed *) installed_list;

/* The parts of "a.b" for "a/b.py", "a/b/__init__.py" and "a/b.abi3.so"; else none. */
static text_list module_parts(const char *path)
{
    bool is_module = text_ends(path, ".py") || text_ends(path, ".abi3.so") ||
                     (text_ends(path, ".so") && strstr(path, ".cpython-"));
    if (!is_module)
        return (text_list){0};
    text_list parts = text_split(path, "/");
    const char **last = &parts.items[parts.count - 1];
    *last = keep_copy(*last, strcspn(*last, "."));
    if (text_equal(*last, "__init__") && parts.count > 1)
        parts.count--;
    list_each (part, &parts)
        if (text_matches_any(*part, not_identifiers))
            return (text_list){0};
    return parts;
}

/*
 * Only an owner's modules of the best, lowest rank are imported. Public ones go before private
 * ones, and the top level before what lies in a namespace, as google.protobuf does.
 */
static size_t module_rank(const text_list *parts)
{
    bool is_private = false;
    list_each (part, parts)
        is_private |= **part == '_';
    return 2 * parts->count + is_private;
}

static bool is_stray(const text_list *parts, const struct owner *owner)
{
    list_each (part, parts)
        if (text_matches_any(*part, strays) && !text_equal(requirement_name(*part), owner->name))
            return true;
    return false;
}

static void module_note(struct installed *installed, const char *path)
{
    size_t depth = 0;
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        depth++;
    if (2 * depth > installed->rank) /* most files, which are then not worth splitting */
        return;
    text_list parts = module_parts(path);
    size_t rank = module_rank(&parts);
    if (!parts.count || rank > installed->rank || is_stray(&parts, installed->owner))
        return;
    if (rank < installed->rank)
        installed->package.modules = (text_list){0};
    installed->rank = rank;
    text_list_add_once(&installed->package.modules, text_join(&parts, "."));
}

static void info_note(struct installed *installed, const char *site_packages, const char *path)
{
    const char *dir = keep_copy(path, strcspn(path, "/"));
    if (!text_matches_any(dir, info_dirs))
        return;
    text_list_add_once(&installed->package.info_dirs, path_join(site_packages, dir));
    text_list_add_once(&installed->distributions,
                       requirement_name(keep_copy(dir, strcspn(dir, "-"))));
}

static installed_list installed_gather(const struct tree *tree, const char *site_packages)
{
    installed_list all = {0};
    struct map by_name = {0};
    struct entry_span entries = tree_below(tree, site_packages);
    list_each (entry, &entries) {
        const struct owner *owner = entry->owner;
        if (entry->type == FILE_DIRECTORY ||
            (owner->kind != OWNER_PACKAGE && owner->kind != OWNER_EXTENSION))
            continue;
        struct installed *installed = map_get(&by_name, owner->name);
        if (!installed) {
            installed = keep(sizeof *installed);
            *installed = (struct installed){
                .owner = owner, .package = {.name = owner->name}, .rank = SIZE_MAX};
            map_put(&by_name, owner->name, installed);
            list_push(&all, installed);
        }
        const char *path = entry->path + strlen(site_packages) + 1;
        if (strstr(path, "-info"))
            info_note(installed, site_packages, path);
        else
            module_note(installed, path);
    }
    return all;
}

/* Of "conda-forge::numpy >=2" too. */
static const char *conda_name(const char *spec)
{
    const char *channel_end = strstr(spec, "::");
    const char *name = channel_end ? channel_end + strlen("::") : spec;
    return requirement_name(name);
}

text_list names_asked(const struct staged_image *image)
{
    static const char *const no_requirements[] = {"-*",       "hashes of *", "extension *",
                                                  "vendor *", "source *",    NULL};
    text_list names = {0}, asked = pypi_section_read(image->lock).asked;
    list_each (line, &asked)
        if (!text_matches_any(*line, no_requirements))
            list_push(&names, requirement_name(*line));
    list_each (spec, &image->manifest->packages.conda)
        list_push(&names, conda_name(spec->text));
    list_each (package, &image->lock->packages)
        if (package->env & ENV_RUN &&
            (package->path || package->url || package_is_framework(package->name)))
            list_push(&names, requirement_name(package->name));
    return names;
}

static bool is_named(const struct lock *lock, const struct installed *installed,
                     const text_list *names)
{
    bool named = (installed->owner->kind == OWNER_EXTENSION &&
                  !extension_is_only_a_dependency(lock, installed->owner)) ||
                 text_list_has(names, requirement_name(installed->owner->name));
    list_each (distribution, &installed->distributions)
        named |= text_list_has(names, *distribution);
    return named;
}

static bool has_modules(const installed_list *all, const struct package *package)
{
    list_each (installed, all)
        if (text_equal((*installed)->owner->name, package->name))
            return (*installed)->package.modules.count > 0;
    return false;
}

/* As matplotlib-base is of conda's matplotlib, and py-opencv of opencv. */
static bool is_part_of(const struct package *part, const struct package *whole)
{
    bool is_needed = text_starts(part->name, text_format("%s-", whole->name));
    list_each (dependency, &whole->depends)
        is_needed |= text_equal(conda_name(*dependency), requirement_name(part->name));
    return is_needed && text_equal(part->version, whole->version);
}

static void parts_add(const struct lock *lock, const installed_list *all, text_list *names)
{
    list_each (whole, &lock->packages) {
        if (!text_list_has(names, requirement_name(whole->name)) || has_modules(all, whole))
            continue;
        list_each (part, &lock->packages)
            if (is_part_of(part, whole))
                text_list_add_once(names, requirement_name(part->name));
    }
}

/* Whether the manifest says itself what to import of the extension that built this. */
static bool has_named_imports(const struct staged_image *image, const struct owner *owner)
{
    locked_extension_list locked = pypi_section_read(image->lock).extensions;
    for (size_t i = 0; i < locked.count && i < image->manifest->extensions.count; i++) {
        const char *name = locked.items[i].distribution.name;
        if (image->manifest->extensions.items[i].imports.count &&
            (!name || text_equal(name, owner->name)))
            return true;
    }
    return false;
}

named_package_list named_packages(const struct staged_image *image)
{
    named_package_list named = {0};
    const char *site_packages = python_site_packages(image->lock, ENV_RUN);
    if (!site_packages)
        return named;
    installed_list all = installed_gather(image->tree, site_packages);
    text_list names = names_asked(image);
    parts_add(image->lock, &all, &names);
    list_each (each, &all) {
        struct named_package package = (*each)->package;
        if ((*each)->owner->kind == OWNER_EXTENSION && has_named_imports(image, (*each)->owner))
            package.modules = (text_list){0};
        if (is_named(image->lock, *each, &names) &&
            (package.modules.count || package.info_dirs.count))
            list_push(&named, package);
    }
    return named;
}
