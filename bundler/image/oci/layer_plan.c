#include "image/oci/layer_plan.h"

#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "image/file/limits.h"
#include "tree/weights.h"

enum section {
    SECTION_WEIGHTS,
    SECTION_BASE,
    SECTION_PACKAGES,
    SECTION_WHEELS,
    SECTION_EXTENSIONS,
    SECTION_BYTECODE,
    SECTION_COMPILED,
    SECTION_FILES,
    SECTION_METADATA,
    SECTION_COUNT
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_WEIGHTS] = LAYER_KIND_WEIGHTS, [SECTION_BASE] = "base",
    [SECTION_PACKAGES] = "packages",        [SECTION_WHEELS] = "wheels",
    [SECTION_EXTENSIONS] = "extensions",    [SECTION_BYTECODE] = "bytecode",
    [SECTION_COMPILED] = "compiled",        [SECTION_FILES] = "files",
    [SECTION_METADATA] = "metadata",
};

#define ONE_EACH 0

/*
 * Lowest first. Large owners get a layer each. The others share their section's layers, and the
 * hash of an owner's name chooses which. Docker fetches again all that lies above a changed layer,
 * so what is large or seldom changes lies low.
 */
static const struct tier {
    enum section section;
    size_t shared_layers;
} tiers[] = {
    {SECTION_WEIGHTS, ONE_EACH},  {SECTION_WEIGHTS, 1},         {SECTION_BASE, 1},
    {SECTION_PACKAGES, ONE_EACH}, {SECTION_WHEELS, ONE_EACH},   {SECTION_PACKAGES, 6},
    {SECTION_BYTECODE, 1},        {SECTION_WHEELS, 8},          {SECTION_EXTENSIONS, ONE_EACH},
    {SECTION_EXTENSIONS, 1},      {SECTION_COMPILED, ONE_EACH}, {SECTION_COMPILED, 1},
    {SECTION_FILES, ONE_EACH},    {SECTION_FILES, 1},           {SECTION_METADATA, 1},
};

#define MIN_SIZE_FOR_OWN_LAYER (32 * MIB)
#define MIN_SIZE_FOR_MEDIUM_EFFORT GIB
#define MAX_PIECE_SIZE ((uint64_t)4900 * 1000 * 1000) /* under 5 GB, even if compressing adds */
#define ENTRY_OVERHEAD (2 * KIB)                      /* headers, a long name and padding */
#define MIN_OWN_LAYERS 12                             /* however many pieces are wanted */
#define MIN_OWN_LAYERS_TO_SPARE 24                    /* for cutting weights finer than needed */
#define FINE_PIECES 8

/* What is meant for one layer. If that is too much, it is cut into pieces in the order of paths. */
struct group {
    enum section section;
    size_t pieces;
    uint64_t filled;    /* of the last piece */
    size_t first_layer; /* the first piece's index in the plan */
};

/* All that one owner has in the tree. */
struct share {
    const struct owner *owner;
    enum section section;
    uint64_t size;
    bool has_own_layer;
    struct group *group;
    const struct layer_plan *named_in;
};

struct placement {
    const struct entry *entry;
    struct share *share;
    size_t piece;
};

struct planner {
    const struct tree *tree;
    LIST(struct share *) shares;
    struct map shares_by_name;
    LIST(struct placement) placements;
    struct group groups[IMAGE_MAX_LAYERS + 1];
    size_t group_count;
    bool cuts_finely;
};

static enum section section_of(const struct owner *owner)
{
    switch (owner->kind) {
    case OWNER_BASE:
        return SECTION_BASE;
    case OWNER_PACKAGE:
        return owner->package && kind_of(owner->package)->is_in_wheel_layers ? SECTION_WHEELS
                                                                             : SECTION_PACKAGES;
    case OWNER_EXTENSION:
        return SECTION_EXTENSIONS;
    case OWNER_COMPILED:
        return text_equal(owner->name, OWNER_NAME_BYTECODE) ? SECTION_BYTECODE : SECTION_COMPILED;
    case OWNER_FILES:
        return SECTION_FILES;
    default:
        return SECTION_METADATA;
    }
}

static bool is_in_site_packages(const char *path)
{
    return strstr(path, "/site-packages/") != NULL;
}

/* DIR/__pycache__/NAME.TAG.pyc changes with DIR/NAME.py, so it travels with that. */
static const struct owner *packed_with(const struct tree *tree, const struct entry *entry)
{
    if (section_of(entry->owner) != SECTION_BYTECODE || !is_in_site_packages(entry->path))
        return entry->owner;
    char *name = text_copy(path_name(entry->path));
    for (int suffixes = 2; suffixes > 0 && strrchr(name, '.'); suffixes--)
        *strrchr(name, '.') = '\0';
    const struct entry *source =
        tree_find(tree, text_format("%s/%s.py", path_parent(path_parent(entry->path)), name));
    return source ? source->owner : entry->owner;
}

static struct share *share_of(struct planner *planner, const struct owner *owner,
                              enum section section)
{
    const char *key = text_format("%d %s", section, owner->name);
    struct share *share = map_get(&planner->shares_by_name, key);
    if (!share) {
        share = keep_array(struct share, 1);
        *share = (struct share){.owner = owner, .section = section};
        map_put(&planner->shares_by_name, key, share);
        list_push(&planner->shares, share);
    }
    return share;
}

static uint64_t entry_size(const struct entry *entry)
{
    return entry->type == FILE_REGULAR ? entry->content.size : 0;
}

/* A directory that is not empty is written into every layer that holds some of its contents. */
static void entries_place(struct planner *planner)
{
    struct share *share = NULL;
    list_each (entry, &planner->tree->entries) {
        if (entry->type == FILE_DIRECTORY && tree_below(planner->tree, entry->path).count > 0)
            continue;
        const struct owner *owner = packed_with(planner->tree, entry);
        enum section section =
            owner_is_users(owner) && entry_is_weights(entry) ? SECTION_WEIGHTS : section_of(owner);
        if (!share || share->owner != owner || share->section != section)
            share = share_of(planner, owner, section);
        share->size += entry_size(entry);
        list_push(&planner->placements, (struct placement){.entry = entry, .share = share});
    }
}

static int share_compare_names(const void *left, const void *right)
{
    const struct share *a = *(struct share *const *)left, *b = *(struct share *const *)right;
    return a->section != b->section ? (int)a->section - (int)b->section
                                    : strcmp(a->owner->name, b->owner->name);
}

/* Only the power of two counts, so that a new version seldom overtakes another package. */
static int share_compare_sizes(const void *left, const void *right)
{
    const struct share *a = *(struct share *const *)left, *b = *(struct share *const *)right;
    int by_size = __builtin_clzll(a->size | 1) - __builtin_clzll(b->size | 1);
    return by_size ? by_size : share_compare_names(left, right);
}

static bool section_has_own_layers(enum section section)
{
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        if (tiers[i].section == section && tiers[i].shared_layers == ONE_EACH)
            return true;
    }
    return false;
}

static void own_layers_grant(struct planner *planner, size_t count)
{
    list_sort(&planner->shares, share_compare_sizes);
    list_each (each, &planner->shares) {
        struct share *share = *each;
        share->has_own_layer = count > 0 && share->size >= MIN_SIZE_FOR_OWN_LAYER &&
                               section_has_own_layers(share->section);
        count -= share->has_own_layer;
    }
    list_sort(&planner->shares, share_compare_names);
}

static struct group *group_add(struct planner *planner, enum section section)
{
    struct group *group = &planner->groups[planner->group_count++];
    *group = (struct group){.section = section};
    return group;
}

static void tier_fill(struct planner *planner, const struct tier *tier)
{
    struct group *shared = &planner->groups[planner->group_count];
    for (size_t i = 0; i < tier->shared_layers; i++)
        group_add(planner, tier->section);
    list_each (each, &planner->shares) {
        struct share *share = *each;
        const char *name = share->owner->name;
        if (share->section != tier->section)
            continue;
        if (tier->shared_layers == ONE_EACH && share->has_own_layer)
            share->group = group_add(planner, tier->section);
        else if (tier->shared_layers != ONE_EACH && !share->has_own_layer)
            share->group = &shared[digest_of(name, strlen(name)).bytes[0] % tier->shared_layers];
    }
}

/* One core hashes a layer, so several are quicker. As a power of two, the size seldom moves. */
static uint64_t piece_size_for(const struct planner *planner, const struct share *share,
                               uint64_t most)
{
    if (!planner->cuts_finely || share->section != SECTION_WEIGHTS || !share->has_own_layer)
        return most;
    uint64_t size = 1;
    while (size < share->size / FINE_PIECES)
        size *= 2;
    return MIN(size, most);
}

/* Returns the further layers needed: one for each cut, and one if small weights share a layer. */
static size_t groups_make(struct planner *planner, size_t own_layers, uint64_t piece_size)
{
    own_layers_grant(planner, own_layers);
    planner->group_count = 0;
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        tier_fill(planner, &tiers[i]);
    size_t cuts = 0;
    list_each (placement, &planner->placements) {
        struct group *group = placement->share->group;
        uint64_t size = entry_size(placement->entry) + ENTRY_OVERHEAD;
        if (group->pieces == 0 ||
            group->filled + size > piece_size_for(planner, placement->share, piece_size)) {
            bool is_unreserved =
                group->section == SECTION_WEIGHTS && !placement->share->has_own_layer;
            cuts += group->pieces++ > 0 || is_unreserved;
            group->filled = 0;
        }
        group->filled += size;
        placement->piece = group->pieces - 1;
    }
    return cuts;
}

static bool groups_try(struct planner *planner, size_t min_own_layers, uint64_t piece_size)
{
    size_t unshared = IMAGE_MAX_LAYERS;
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        unshared -= tiers[i].section == SECTION_WEIGHTS ? 0 : tiers[i].shared_layers;
    for (size_t own = unshared; own >= min_own_layers; own--) {
        if (own + groups_make(planner, own, piece_size) <= unshared)
            return true;
    }
    return false;
}

/* A registry may refuse a huge layer, so own layers give way to cuts before the pieces grow. */
static void groups_fit(struct planner *planner)
{
    planner->cuts_finely = true;
    if (groups_try(planner, MIN_OWN_LAYERS_TO_SPARE, MAX_PIECE_SIZE))
        return;
    planner->cuts_finely = false;
    for (uint64_t size = MAX_PIECE_SIZE; !groups_try(planner, MIN_OWN_LAYERS, size);)
        size += size / 4;
}

static int entry_compare_paths(const void *left, const void *right)
{
    return strcmp((*(const struct entry *const *)left)->path,
                  (*(const struct entry *const *)right)->path);
}

/* Paths with a common prefix are neighbours, so only parents beyond the last entry's are new. */
static void layer_add(struct layer_plan *layer, const struct tree *tree, const struct entry *entry)
{
    size_t count = layer->entries.count;
    const char *last = count ? layer->entries.items[count - 1]->path : "/";
    size_t common = 0;
    while (last[common] && last[common] == entry->path[common])
        common++;
    for (const char *end = entry->path + common; (end = strchr(end, '/')); end++)
        list_push(&layer->entries, tree_find(tree, keep_copy(entry->path, end - entry->path)));
    list_push(&layer->entries, entry);
    layer->size += entry_size(entry);
}

static void layer_name_owner(struct layer_plan *layer, struct share *share)
{
    const struct owner *owner = share->owner;
    share->named_in = layer;
    layer->holds_packages = owner->kind == OWNER_PACKAGE;
    list_push(&layer->owners,
              owner->version ? text_format("%s %s", owner->name, owner->version) : owner->name);
}

static layer_plan_list layers_fill(struct planner *planner)
{
    layer_plan_list layers = {0};
    for (struct group *group = planner->groups; group < planner->groups + planner->group_count;
         group++) {
        group->first_layer = layers.count;
        for (size_t i = 0; i < group->pieces; i++)
            list_push(&layers,
                      (struct layer_plan){.kind = section_names[group->section],
                                          .holds_weights = group->section == SECTION_WEIGHTS});
    }
    list_each (placement, &planner->placements) {
        struct share *share = placement->share;
        struct layer_plan *layer = &layers.items[share->group->first_layer + placement->piece];
        if (share->named_in != layer)
            layer_name_owner(layer, share);
        layer_add(layer, planner->tree, placement->entry);
    }
    return layers;
}

static bool tree_is_trimmed(const struct tree *tree)
{
    list_each (entry, &tree->entries) {
        if (entry->untrimmed)
            return true;
    }
    return false;
}

/*
 * Trimmed images and large layers are compressed harder, since size matters most there. The user's
 * own files change often, so they are packed quickly.
 */
static enum effort effort_for(const struct layer_plan *layer, bool is_trimmed)
{
    if (is_trimmed && (layer->holds_packages || layer->kind == section_names[SECTION_BYTECODE]))
        return EFFORT_THOROUGH;
    return layer->size >= MIN_SIZE_FOR_MEDIUM_EFFORT ? EFFORT_MEDIUM : EFFORT_QUICK;
}

layer_plan_list layers_plan(const struct tree *tree)
{
    assert_sealed(tree);
    struct planner planner = {.tree = tree};
    entries_place(&planner);
    groups_fit(&planner);
    layer_plan_list layers = layers_fill(&planner);
    bool is_trimmed = tree_is_trimmed(tree);
    list_each (layer, &layers) {
        list_sort(&layer->entries, entry_compare_paths);
        text_list_sort(&layer->owners);
        layer->effort = effort_for(layer, is_trimmed);
    }
    return layers;
}

bool layer_awaits_bytecode(const struct layer_plan *layer)
{
    bool has_sources = false;
    list_each (entry, &layer->entries) {
        const char *path = (*entry)->path;
        if (text_ends(path, "/__pycache__"))
            return false;
        has_sources |= text_ends(path, ".py") && is_in_site_packages(path);
    }
    return has_sources;
}
