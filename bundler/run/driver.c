#include "run/driver.h"

#include <string.h>

#include "base/files.h"
#include "base/platform.h"
#include "base/process.h"
#include "elf/nvidia.h"

#define DRIVER_PROGRAM_DIR "/usr/local/nvidia/bin"
#define WSL_DIR "/usr/lib/wsl"

enum {
    LDCONFIG_SECONDS = 10
};

/* Where GKE, Apptainer, WSL and distributions put it, with or without telling the loader. */
static const char *const usual_dirs[] = {
    IMAGE_DRIVER_DIR, "/.singularity.d/libs",
    WSL_DIR "/lib",   "/usr/lib/" PLATFORM_MULTIARCH,
    "/usr/lib64",     NULL,
};

static text_list dirs_in_variable(const char *name)
{
    const char *value = getenv(name);
    return text_split(value ? value : "", ":");
}

/* Lines read "\tlibcuda.so.1 (libc6,x86-64) => /usr/lib64/libcuda.so.1". */
static void loader_cache_dirs_add(text_list *dirs)
{
    const char *const argv[] = {"/sbin/ldconfig", "-p", NULL};
    const char *listing = process_output(argv, LDCONFIG_SECONDS, &(struct error){0});
    text_list lines = text_split(listing ? listing : "", "\n");
    list_each (line, &lines) {
        const char *path = strchr(*line, '/');
        if (path && strstr(*line, PLATFORM_BASELINE_CPU) && driver_has_library(path_name(path)))
            text_list_add_once(dirs, path_parent(path));
    }
}

/* In the loader's order, so the first of each name is the one that the host itself would use. */
static void libraries_mount(struct sandbox *sandbox)
{
    text_list dirs = dirs_in_variable("LD_LIBRARY_PATH"), mounted = {0};
    loader_cache_dirs_add(&dirs);
    text_list_extend(&dirs, usual_dirs);
    list_each (dir, &dirs) {
        text_list names;
        if (strstr(*dir, "/stubs") || dir_list(*dir, &names, &(struct error){0}) < 0)
            continue;
        list_each (name, &names) {
            if (!driver_has_library(*name) || text_list_has(&mounted, *name) ||
                !path_exists(path_join(*dir, *name)))
                continue;
            list_push(&mounted, *name);
            list_push(&sandbox->mounts,
                      (struct sandbox_mount){.host = path_absolute(path_join(*dir, *name)),
                                             .inside = path_join(IMAGE_DRIVER_DIR, *name)});
        }
    }
}

static void program_mount(struct sandbox *sandbox, const char *name)
{
    text_list dirs = dirs_in_variable("PATH");
    list_push(&dirs, DRIVER_PROGRAM_DIR);
    list_each (dir, &dirs) {
        const char *path = path_absolute(path_join(*dir, name));
        if (path_exists(path)) {
            list_push(&sandbox->mounts,
                      (struct sandbox_mount){.host = path,
                                             .inside = path_join(DRIVER_PROGRAM_DIR, name)});
            return;
        }
    }
}

void driver_mount(struct sandbox *sandbox)
{
    libraries_mount(sandbox);
    program_mount(sandbox, "nvidia-smi");
    if (path_exists(WSL_DIR)) /* its libcuda loads the real one from a store below this */
        list_push(&sandbox->mounts, (struct sandbox_mount){.host = WSL_DIR, .inside = WSL_DIR});
}
