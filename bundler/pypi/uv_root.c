#include "pypi/uv_root.h"

#include <ctype.h>
#include <openssl/x509.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/platform.h"
#include "chroot/outline.h"
#include "install/conda.h"
#include "install/python.h"
#include "install/system.h"
#include "net/http.h"

#define HOST_DIR "/host"
#define CACHE_DIR "/cache"

static const char *const passed_variables[] = {
    "UV_INDEX_*_USERNAME=*",
    "UV_INDEX_*_PASSWORD=*",
    "UV_INDEX_STRATEGY=*",
    "UV_HTTP_*",
    "UV_INSECURE_HOST=*",
    "UV_EXCLUDE_NEWER=*",
    "UV_PRERELEASE=*",
    "UV_CONCURRENT_*",
    "*_PROXY=*",
    "*_proxy=*",
    NULL,
};

/* Each holds locations, between spaces or commas. */
static const struct {
    const char *name, *separator;
} index_variables[] = {
    {"UV_DEFAULT_INDEX", ""},    {"UV_INDEX_URL", ""},   {"UV_INDEX", " "},
    {"UV_EXTRA_INDEX_URL", " "}, {"UV_FIND_LINKS", ","},
};

static const char *const resolver_files[] = {"/etc/resolv.conf", "/etc/hosts"};

static bool mount_if_present(struct sandbox *sandbox, const char *host, const char *inside)
{
    if (!host || access(host, R_OK) != 0)
        return false;
    list_push(&sandbox->mounts,
              (struct sandbox_mount){path_absolute(host), inside, .writable = false});
    return true;
}

/* Has `variable` name `host` in the root, or else `fallback`. */
static void file_pass(struct sandbox *sandbox, const char *variable, const char *host,
                      const char *fallback)
{
    const char *inside = path_join(HOST_DIR, variable);
    if (mount_if_present(sandbox, host && *host ? host : fallback, inside))
        env_set(&sandbox->env, text_format("%s=%s", variable, inside));
}

static void files_pass(struct sandbox *sandbox)
{
    const char *home = getenv("HOME") ? getenv("HOME") : "/";
    const char *config_home =
        getenv("XDG_CONFIG_HOME") ? getenv("XDG_CONFIG_HOME") : path_join(home, ".config");
    const char *config = getenv("UV_CONFIG_FILE");
    for (size_t i = 0; i < COUNT_OF(resolver_files); i++)
        mount_if_present(sandbox, resolver_files[i], resolver_files[i]);
    file_pass(sandbox, "NETRC", getenv("NETRC"), path_join(home, ".netrc"));
    file_pass(sandbox, "SSL_CERT_FILE", http_authorities(), X509_get_default_cert_file());
    file_pass(sandbox, "SSL_CLIENT_CERT", getenv("SSL_CLIENT_CERT"), NULL);

    /* As the user's own file, which uv merges with the one that bundle writes. */
    mount_if_present(sandbox, "/etc/uv/uv.toml", "/etc/uv/uv.toml");
    mount_if_present(sandbox, config ? config : path_join(config_home, "uv/uv.toml"),
                     HOST_DIR "/config/uv/uv.toml");
    env_set(&sandbox->env, "XDG_CONFIG_HOME=" HOST_DIR "/config");
}

/* An index may be written NAME=URL, which lets UV_INDEX_NAME_PASSWORD apply to it. */
static const char *named_index_admit(struct uv_root *root, const char *index)
{
    size_t length = strcspn(index, "=:/");
    if (index[length] != '=')
        return uv_root_admit(root, index);
    const char *name = keep_copy(index, length), *url = index + length + 1;
    char *stem = text_format("UV_INDEX_%s_", name);
    for (char *at = stem; *at; at++)
        *at = isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_';
    const char *user = getenv(text_format("%sUSERNAME", stem));
    const char *password = getenv(text_format("%sPASSWORD", stem));
    const char *host = strstr(url, "://");
    if (user && password && host)
        list_push(&root->index_urls,
                  text_format("%.*s://%s:%s@%s", (int)(host - url), url, url_encode(user),
                              url_encode(password), host + strlen("://")));
    return text_format("%s=%s", name, uv_root_admit(root, url));
}

static void variables_pass(struct uv_root *root)
{
    for (char **variable = environ; *variable; variable++)
        if (text_matches_any(*variable, passed_variables))
            env_set(&root->sandbox.env, *variable);
    for (size_t i = 0; i < COUNT_OF(index_variables); i++) {
        const char *name = index_variables[i].name, *separator = index_variables[i].separator;
        text_list locations = text_split(getenv(name) ? getenv(name) : "", separator);
        list_each (location, &locations)
            *location = named_index_admit(root, *location);
        if (locations.count)
            env_set(&root->sandbox.env,
                    text_format("%s=%s", name, text_join(&locations, separator)));
    }
}

/* In the standard library, so that every start of Python runs it before any other code. */
static int build_guard_add(const struct lock *lock, struct tree *tree, struct error *err)
{
    const char *site_packages = python_site_packages(lock, ENV_TOOL);
    if (!site_packages)
        return fail(err, "the lock has no Python for uv");
    system_add_embedded(tree, &system_owner, "rootfs/build/refuse_builds.py",
                        path_join(path_parent(site_packages), "sitecustomize.py"));
    return tree_seal(tree, err);
}

struct original {
    struct store *store;
    const struct content *content;
};

static int python_copy(void *context, const char *dir, struct error *err)
{
    const struct original *original = context;
    const char *path = path_join(dir, "python");
    return content_write_verified(original->store, original->content, path, 0755, err);
}

/* uv examines Python again whenever its change time has moved, which each new hard link does. */
static int python_mount_copy(struct store *store, const struct tree *tree, struct sandbox *sandbox,
                             struct error *err)
{
    const struct entry *python = tree_resolve(tree, IMAGE_PREFIX "/bin/python");
    if (!python || python->type != FILE_REGULAR)
        return fail(err, "the lock has no Python for uv");
    struct original original = {store, &python->content};
    struct digest key = digest_for("uv's python", &python->content.digest);
    struct result copy;
    if (store_result(store, AREA_DERIVED, &key, python_copy, &original, &copy, err) < 0)
        return -1;
    list_push(&sandbox->mounts, (struct sandbox_mount){.host = path_join(copy.dir, "python"),
                                                       .inside = python->path});
    return 0;
}

int uv_root_open(const struct fetcher *fetcher, const struct lock *lock, struct uv_root *root,
                 struct error *err)
{
    struct tree tree = {0};
    *root = (struct uv_root){0};
    const char *indexes = store_area_dir(fetcher->store, AREA_INDEXES, err);
    /* uv cannot write in a cache that another user made. */
    const char *cache = indexes ? text_format("%s/uv-%u", indexes, getuid()) : NULL;
    if (!cache || dir_make(cache, err) < 0 ||
        conda_install(fetcher, lock, ENV_TOOL, &tree, err) < 0 ||
        build_guard_add(lock, &tree, err) < 0 ||
        root_open_quickly(fetcher->store, &tree, &root->sandbox, err) < 0 ||
        python_mount_copy(fetcher->store, &tree, &root->sandbox, err) < 0)
        return -1;
    root->sandbox.reach = SANDBOX_ONLINE;
    list_push(&root->sandbox.mounts, (struct sandbox_mount){cache, CACHE_DIR, .writable = true});
    env_set(&root->sandbox.env, "UV_CACHE_DIR=" CACHE_DIR);
    files_pass(&root->sandbox);
    variables_pass(root);
    return 0;
}

text_list uv_locations_in_environment(void)
{
    text_list all = {0};
    for (size_t i = 0; i < COUNT_OF(index_variables); i++) {
        const char *value = getenv(index_variables[i].name);
        text_list locations = text_split(value ? value : "", index_variables[i].separator);
        list_each (location, &locations) {
            size_t name_length = strcspn(*location, "=:/");
            list_push(&all, *location + ((*location)[name_length] == '=' ? name_length + 1 : 0));
        }
    }
    return all;
}

const char *uv_root_admit(struct uv_root *root, const char *location)
{
    if (!location_as_path(location)) {
        text_list_add_once(&root->index_urls, location);
        return location;
    }
    /* Named after the path, since uv's cache goes by these names. */
    const char *host = path_absolute(location_as_path(location));
    struct digest digest = digest_of(host, strlen(host));
    const char *inside = text_format(HOST_DIR "/%s/%s", digest_hex(&digest), path_name(host));
    bool mounted = false;
    list_each (mount, &root->sandbox.mounts)
        mounted |= text_equal(mount->inside, inside);
    if (!mounted)
        list_push(&root->sandbox.mounts, (struct sandbox_mount){host, inside, .writable = false});
    return url_of_path(inside);
}

/* "https://user:password@host" of a URL there. */
static const char *url_origin(const char *url)
{
    const char *host = strstr(url, "://") + strlen("://");
    return keep_copy(url, host + strcspn(host, "/") - url);
}

const char *uv_root_url(const struct uv_root *root, const char *location)
{
    if (location_as_path(location)) {
        const char *path = path_normalize(path_join("/", location_as_path(location)));
        list_each (mount, &root->sandbox.mounts)
            if (path_is_under(path, mount->inside))
                return url_of_path(text_format("%s%s", mount->host, path + strlen(mount->inside)));
        return url_of_path(path);
    }
    /* uv leaves logins out. One goes back only to the server that it was given for. */
    const char *origin = url_origin(location);
    list_each (index, &root->index_urls)
        if (strchr(url_origin(*index), '@') &&
            text_equal(url_without_secrets(url_origin(*index)), origin))
            return text_format("%s%s", url_origin(*index), location + strlen(origin));
    return location;
}
