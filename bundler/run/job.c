#include "run/job.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/platform.h"
#include "compile/root.h"
#include "run/driver.h"

/* So that host names and the user's name resolve as they do outside. */
static const char *const host_settings[] = {"/etc/group", "/etc/hosts", "/etc/passwd",
                                            "/etc/resolv.conf"};

/* These name files, locales or shell code that only the host has. */
static const char *const host_only_variables[] = {
    "BASH_ENV=*",  "BASH_FUNC_*", "ENV=*", "LC_*",  "LOCPATH=*", "SSL_CERT_*",
    "CUDA_HOME=*", "CUDA_PATH=*", "CC=*",  "CXX=*", NULL,
};

/* Launchers pass ranks and GPUs in variables, so the host's are kept; the image's win. */
static text_list environment_merge(const text_list *image_env)
{
    text_list env = {0};
    for (char **assignment = environ; *assignment; assignment++)
        if (!text_matches_any(*assignment, host_only_variables))
            list_push(&env, *assignment);
    list_each (assignment, image_env)
        env_set(&env, *assignment);
    return env;
}

static bool is_shared(const struct sandbox *sandbox, const char *dir)
{
    list_each (each, &sandbox->mounts)
        if (each->writable && text_equal(each->host, each->inside) &&
            path_is_under(dir, each->inside))
            return true;
    return false;
}

/* Shows a directory of the host at its own path, unless that would hide part of the image. */
static bool dir_share(struct sandbox *sandbox, const struct tree *tree, const char *dir)
{
    struct stat status;
    if (!dir || dir[0] != '/' || stat(dir, &status) < 0 || !S_ISDIR(status.st_mode))
        return false;
    dir = path_normalize(dir);
    if (is_shared(sandbox, dir) || path_is_under(dir, "/dev"))
        return true;
    if (tree_below(tree, dir).count > 0 || !text_equal(tree_real_path(tree, dir), dir))
        return false;
    list_push(&sandbox->mounts, (struct sandbox_mount){dir, dir, .writable = true});
    return true;
}

static int bind_add(struct sandbox *sandbox, const struct tree *tree, const char *bind,
                    struct error *err)
{
    bool has_mode = !path_exists(bind) && (text_ends(bind, ":ro") || text_ends(bind, ":rw"));
    bool writable = !has_mode || text_ends(bind, ":rw");
    if (has_mode)
        bind = keep_copy(bind, strlen(bind) - strlen(":ro"));
    const char *colon = path_exists(bind) ? NULL : strrchr(bind, ':');
    const char *host = path_absolute(colon ? keep_copy(bind, colon - bind) : bind);
    const char *inside = tree_real_path(tree, colon ? colon + 1 : host);
    if (!path_exists(host))
        return fail_errno(err, "cannot bind %s", host);
    if (!inside || text_equal(inside, "/") || (colon && colon[1] != '/')) {
        fail(err, "cannot bind %s", bind);
        return fail_hint(err, "write HOST or HOST:/INSIDE, and then :ro for read-only");
    }
    list_push(&sandbox->mounts, (struct sandbox_mount){host, inside, writable});
    return 0;
}

int job_launch(struct store *store, const struct job_request *request, struct error *err)
{
    const struct tree *tree = request->tree;
    struct sandbox sandbox;
    if (root_open(store, tree, &sandbox, err) < 0)
        return -1;
    sandbox.reach = SANDBOX_HOST;
    sandbox.env = environment_merge(&request->env);
    for (size_t i = 0; i < COUNT_OF(host_settings); i++)
        if (path_exists(host_settings[i]))
            list_push(&sandbox.mounts,
                      (struct sandbox_mount){.host = host_settings[i], .inside = host_settings[i]});
    driver_mount(&sandbox);

    const char *const shared[] = {"/tmp", "/var/tmp", getenv("HOME"), getenv("TMPDIR")};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        dir_share(&sandbox, tree, shared[i]);
    if (dir_share(&sandbox, tree, path_absolute(".")))
        sandbox.workdir = path_absolute(".");
    list_each (bind, &request->binds)
        if (bind_add(&sandbox, tree, *bind, err) < 0)
            return -1;

    list_push(&sandbox.argv, IMAGE_ENTRYPOINT);
    text_list_extend(&sandbox.argv, request->arguments.items);
    return sandbox_run(&sandbox, err);
}
