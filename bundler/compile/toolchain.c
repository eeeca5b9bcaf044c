#include "compile/toolchain.h"

#include "base/embedded.h"
#include "base/files.h"
#include "base/platform.h"
#include "chroot/outline.h"
#include "install/conda.h"
#include "install/post_link.h"
#include "install/system.h"
#include "lock/toolkit_layout.h"
#include "toolkit/toolkit.h"

#define BIN IMAGE_PREFIX "/bin"
#define GUARD_SOURCE "rootfs/build/compiler-guard.sh"

static const char *const guarded_compilers[] = {
    "cc",
    "gcc",
    "c++",
    "g++",
    "nvcc",
    PLATFORM_TRIPLE "-cc",
    PLATFORM_TRIPLE "-gcc",
    PLATFORM_TRIPLE "-c++",
    PLATFORM_TRIPLE "-g++",
};

/* nvcc finds its parts only through links to directories, never through a link to itself. */
static const struct {
    const char *name, *target;
} cuda_home_links[] = {
    {"include", CUDA_TARGET_DIR "/include"},
    {"lib64", CUDA_TARGET_DIR "/lib"},
    {"nvvm", IMAGE_PREFIX "/nvvm"},
    {"targets", IMAGE_PREFIX "/targets"},
};

static void plain_names_add(struct tree *tree, const struct tree *sealed)
{
    struct entry_span programs = tree_below(sealed, BIN);
    list_each (program, &programs) {
        const char *plain = text_after(program->path, BIN "/" PLATFORM_TRIPLE "-");
        if (plain && !tree_find(sealed, path_join(BIN, plain)))
            tree_add_link(tree, program->owner, path_join(BIN, plain), path_name(program->path));
    }
}

static void cuda_home_add(struct tree *tree)
{
    for (size_t i = 0; i < COUNT_OF(cuda_home_links); i++)
        tree_add_link(tree, &system_owner, path_join(CUDA_HOME, cuda_home_links[i].name),
                      cuda_home_links[i].target);
}

int toolchain_name_compilers(struct tree *tree, struct error *err)
{
    const struct tree sealed = *tree;
    plain_names_add(tree, &sealed);
    if (tree_find(&sealed, BIN "/nvcc")) {
        cuda_home_add(tree);
        tree_add_link(tree, &system_owner, CUDA_HOME "/bin", BIN);
    }
    return tree_seal(tree, err);
}

static bool is_cuda_home_bin(const struct entry *entry, const void *unused)
{
    (void)unused;
    return text_equal(entry->path, CUDA_HOME "/bin");
}

/* Builds call $CUDA_HOME/bin/nvcc by its path, so that must be guarded as well. */
static void guards_add(struct tree *tree)
{
    const struct tree sealed = *tree;
    tree_remove_if(tree, is_cuda_home_bin, NULL);
    struct entry_span programs = tree_below(&sealed, BIN);
    list_each (program, &programs)
        if (text_starts(program->owner->name, "cuda") && !text_ends(program->path, "/nvcc") &&
            text_equal(path_parent(program->path), BIN))
            tree_add_link(tree, &system_owner,
                          path_join(CUDA_HOME "/bin", path_name(program->path)), program->path);
    system_add_embedded(tree, &system_owner, GUARD_SOURCE, CUDA_HOME "/bin/nvcc");
    for (size_t i = 0; i < COUNT_OF(guarded_compilers); i++)
        system_add_embedded(tree, &system_owner, GUARD_SOURCE,
                            path_join(COMPILER_GUARD_DIR, guarded_compilers[i]));
}

int toolchain_install(const struct fetcher *fetcher, const struct lock *lock, struct tree *tree,
                      struct error *err)
{
    if (conda_install(fetcher, lock, ENV_BUILD, tree, err) < 0 ||
        post_link_run(fetcher->store, lock, ENV_BUILD, tree, err) < 0 ||
        toolkit_install(fetcher, lock, tree, err) < 0 || toolchain_name_compilers(tree, err) < 0)
        return -1;
    guards_add(tree);
    return tree_seal(tree, err);
}

void toolchain_set_variables(const struct tree *tree, text_list *env)
{
    if (tree_resolve(tree, BIN "/gcc"))
        env_set(env, "CC=gcc");
    if (tree_resolve(tree, BIN "/g++"))
        env_set(env, "CXX=g++");
    if (tree_resolve(tree, BIN "/nvcc"))
        env_set(env, "CUDA_HOME=" CUDA_HOME);
}

void toolchain_set_build_variables(const struct tree *tree, text_list *env)
{
    toolchain_set_variables(tree, env);
    /* As system directories, so that their headers' warnings stay quiet. */
    const char *headers = CUDA_TARGET_DIR "/include:" IMAGE_PREFIX "/include";
    env_set(env, text_format("C_INCLUDE_PATH=%s", headers));
    env_set(env, text_format("CPLUS_INCLUDE_PATH=%s", headers));
    env_set(env, "LIBRARY_PATH=" IMAGE_PREFIX "/lib:" CUDA_TARGET_DIR "/lib:" CUDA_TARGET_DIR
                 "/lib/stubs");
    env_set(env, "CONDA_PREFIX=" IMAGE_PREFIX);
}

int toolchain_root_open(struct store *store, const struct tree *tree, struct sandbox *root,
                        struct error *err)
{
    if (root_open_quickly(store, tree, root, err) < 0)
        return -1;
    toolchain_set_build_variables(tree, &root->env);
    return 0;
}

struct digest toolchain_key(const struct lock *lock)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    package_refs packages = lock_select(lock, PACKAGE_CONDA, ENV_BUILD);
    list_each (package, &packages) {
        hasher_add_digest(hasher, &(*package)->sha256);
        /* Only installing confirms these, and cached objects need nothing installed. */
        hasher_add_text(hasher, (*package)->name);
        hasher_add_text(hasher, (*package)->version);
        hasher_add_text(hasher, (*package)->build);
    }
    struct toolkit toolkit = toolkit_of_lock(lock);
    toolkit_hash(&toolkit, hasher);
    hasher_add_text(hasher, embedded_text(GUARD_SOURCE));
    return hasher_finish(hasher);
}
