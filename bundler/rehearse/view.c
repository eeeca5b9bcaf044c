#include "rehearse/view.h"

#include "base/program.h"
#include "chroot/outline.h"
#include "install/loader_cache.h"
#include "install/system.h"

#define LOADER_CACHE "/etc/ld.so.cache"

enum {
    NAMELESS_ID = 54321
};

void view_hash(const struct view *view, struct hasher *hasher)
{
    assert_sealed(view->image->tree);
    list_each (entry, &view->image->tree->entries)
        if (!view->hides || !view->hides(entry, view->context))
            entry_hash(entry, hasher);
    list_each (assignment, view->image->env)
        hasher_add_text(hasher, *assignment);
}

int view_tree(const struct view *view, struct tree *tree, struct error *err)
{
    *tree = *view->image->tree;
    tree->entries.capacity = tree->entries.count; /* the spare room is the image's */
    tree->clashes.capacity = tree->clashes.count;
    if (view->hides)
        tree_remove_if(tree, view->hides, view->context);
    if (tree_seal(tree, err) < 0)
        return -1;
    if (tree_find(tree, LOADER_CACHE))
        return 0;
    if (loader_cache_add(view->image->store, &system_owner, tree, err) < 0)
        return -1;
    return tree_seal(tree, err);
}

struct view_call {
    const struct view *view;
    step_runner *run;
    void *context;
    struct tree tree;
};

static int view_root_open(void *context, struct sandbox *root, struct error *err)
{
    struct view_call *call = context;
    if (view_tree(call->view, &call->tree, err) < 0)
        return -1;
    return root_open_quickly(call->view->image->store, &call->tree, root, err);
}

static int view_run(void *context, struct sandbox *sandbox, const char *dir, struct error *err)
{
    const struct view_call *call = context;
    sandbox->uid = sandbox->gid = NAMELESS_ID;
    int outcome = call->run(call->context, sandbox, dir, err);
    root_discard(sandbox);
    return tree_check_unchanged(&call->tree, err) < 0 ? -1 : outcome;
}

int view_step_result(const struct view *view, struct step step, const char *inputs,
                     struct result *result, struct error *err)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, step.name);
    hasher_add_text(hasher, bundle_build_id);
    hasher_add_text(hasher, inputs);
    view_hash(view, hasher);

    text_list env = {0};
    text_list_add(&env, "HOME=/tmp");
    list_each (assignment, view->image->env)
        env_set(&env, *assignment);
    struct view_call call = {.view = view, .run = step.run, .context = step.context};
    struct lazy_root root = LAZY_ROOT(view_root_open, &call);
    step.area = AREA_DERIVED;
    step.key = hasher_finish(hasher);
    step.root = &root;
    step.env = &env;
    step.run = view_run;
    step.context = &call;
    return step_result(view->image->store, &step, result, err);
}
