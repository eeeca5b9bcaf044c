/* The loads that start outside Python. */
#include <string.h>

#include "audit/checks.h"
#include "audit/explain.h"
#include "base/files.h"
#include "base/platform.h"
#include "elf/nvidia.h"

/* Packages' programs that the image never starts by itself: wheels' tests, a compiler's sysroot. */
static const char *const unused_programs[] = {
    "*/site-packages/*",
    IMAGE_PREFIX "/" PLATFORM_TRIPLE "/sysroot/*",
    IMAGE_PREFIX "/bin/wish*", /* Python brings Tk, and Tk does not bring X11 */
    NULL,
};

/* libc and a few other libraries can be run too. */
static bool is_program(const struct object *object)
{
    return object->dynamic.interpreter && (object->entry->mode & S_IXUSR) &&
           !(object->dynamic.soname && strstr(path_name(object->entry->path), ".so"));
}

static bool interpreter_check(struct survey *survey, const struct object *program)
{
    const char *interpreter = program->dynamic.interpreter;
    if (program->native && survey_object(survey, interpreter))
        return true;
    const char *file = entry_describe(program->entry);
    findings_add(
        &survey->findings,
        (struct finding){
            .check = CHECK_INTERPRETER,
            .severity = SEVERITY_ERROR,
            .file = program->entry->path,
            .needs = interpreter,
            .message = text_format("%s %sneeds the loader %s", file,
                                   program->native ? "" : "is for another CPU and ", interpreter),
            .instead = "the image has glibc's " PLATFORM_LOADER,
            .fix = "use a build for " PLATFORM_MACHINE " and glibc, or a static one",
        });
    return false;
}

static void named_library_check(struct survey *survey, const char *name, const char *opener)
{
    const char *path = loader_search(survey, name);
    if (path) {
        load_check(survey, load_library(survey, NULL, path, NULL), NULL);
        return;
    }
    if (driver_has_library(name))
        return;
    struct finding finding = {
        .check = CHECK_LIBRARY,
        .severity = SEVERITY_ERROR,
        .file = name,
        .needs = name,
        .message = text_format("%s %s: cannot open shared object file", opener, name),
    };
    library_explain(survey, &finding);
    findings_add(&survey->findings, finding);
}

void programs_check(struct survey *survey)
{
    for (size_t i = 0; i < survey->objects.count; i++) {
        const struct object *object = survey->objects.items[i];
        const struct entry *entry = object->entry;
        if (entry->owner->kind == OWNER_PACKAGE && text_matches_any(entry->path, unused_programs))
            continue;
        if (is_program(object)) {
            if (interpreter_check(survey, object))
                load_check(survey, load_program(survey, entry->path), NULL);
        } else if (entry->owner->kind == OWNER_COMPILED) {
            load_check(survey, load_library(survey, NULL, entry->path, NULL), NULL);
        }
    }
    const struct audit_subject *subject = survey->subject;
    text_list names = audit_libraries_opened_by_name(subject->manifest, subject->stack);
    list_each (name, &names)
        named_library_check(survey, *name, "programs open by name");
    list_each (name, &survey->preloads)
        if (!loader_search(survey, *name))
            named_library_check(survey, *name, "LD_PRELOAD names");
}

/* Its symbols may come from whoever loads it, as may the RPATH that finds its libraries. */
static void loose_library_check(struct survey *survey, const struct entry *entry)
{
    struct load *load = load_library(survey, NULL, entry->path, NULL);
    load->host_unknown = true;
    size_t earlier = survey->findings.list.count;
    load_check(survey, load, NULL);
    for (size_t i = earlier; i < survey->findings.list.count; i++)
        survey->findings.list.items[i].severity = SEVERITY_NOTE;
}

void loose_libraries_check(struct survey *survey)
{
    list_each (object, &survey->objects)
        if ((*object)->entry->owner->kind == OWNER_FILES && (*object)->native &&
            !(*object)->marked_by && !is_program(*object))
            loose_library_check(survey, (*object)->entry);
}
