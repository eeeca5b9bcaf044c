/*
 * Distributions build libsolv without conda's version rules, so it never sees a version or a spec.
 * A package's "version" is its rank by preference, and a spec is a name that the matching packages
 * provide. Only the names that the request can reach are loaded.
 */
#include "resolve/solver.h"

#include <solv/pool.h>
#include <solv/repo.h>
#include <solv/solver.h>
#include <string.h>

/* The first letter of a dependency's name in the pool; the spec's text follows. */
enum side {
    MATCHING = '+',
    NOT_MATCHING = '!'
};

/* All the packages of one name. Their solvables are consecutive, the most preferred first. */
struct family {
    const record_list *records;
    Id first;
};

struct provision {
    Id dependency;
    Offset providers; /* in model.providers, up to a 0 */
};

/* What a job stands for: one of these is set, or none for a job that can be dropped. */
struct job_cause {
    const struct requirement *requirement;
    const struct virtual_package *virtual;
    const char *framework;
};

struct model {
    struct catalog *catalog;
    Pool *pool;
    Repo *repo;
    struct map family_by_name, matching_by_text, not_matching_by_text;
    LIST(struct family *) families;
    LIST(const struct package *) package_by_id; /* NULL for libsolv's own and for stand-ins */
    LIST(struct provision) provisions;
    Queue providers, jobs;
    LIST(struct job_cause) causes;
};

static void model_drop(struct model *model)
{
    queue_free(&model->providers);
    queue_free(&model->jobs);
    pool_free(model->pool);
}

static Id solvable_add(struct model *model, Id name, size_t rank, const struct package *package)
{
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%zu", rank);
    Id id = repo_add_solvable(model->repo);
    Solvable *solvable = pool_id2solvable(model->pool, id);
    solvable->name = name;
    solvable->evr = pool_str2id(model->pool, digits, true);
    solvable->arch = ARCH_NOARCH;
    while (model->package_by_id.count < (size_t)id)
        list_push(&model->package_by_id, NULL);
    list_push(&model->package_by_id, package);
    return id;
}

static void provide(struct model *model, Id dependency, Queue *providers)
{
    list_push(&model->provisions, (struct provision){dependency, model->providers.count});
    queue_insertn(&model->providers, model->providers.count, providers->count, providers->elements);
    queue_push(&model->providers, 0);
}

#define SCOPED_QUEUE(name)                                                                         \
    scoped(queue_free) Queue name;                                                                 \
    queue_init(&(name))

static const struct family *family_add(struct model *model, const char *name,
                                       const record_list *records)
{
    Id name_id = pool_str2id(model->pool, name, true);
    SCOPED_QUEUE(members);
    for (size_t i = 0; i < records->count; i++)
        queue_push(&members,
                   solvable_add(model, name_id, records->count - i, &records->items[i].package));
    provide(model, name_id, &members);
    struct family *family = keep(sizeof *family);
    *family = (struct family){records, members.count ? members.elements[0] : 0};
    map_put(&model->family_by_name, name, family);
    list_push(&model->families, family);
    return family;
}

static const struct family *family_of(struct model *model, const char *name)
{
    static const record_list none;
    const struct family *family = map_get(&model->family_by_name, name);
    if (family)
        return family;
    bool is_virtual = text_starts(name, "__");
    return family_add(model, name, is_virtual ? &none : catalog_records(model->catalog, name));
}

static void members_select(struct model *model, const struct spec *spec, enum side side, Queue *ids)
{
    const struct family *family = family_of(model, spec->name);
    const char *version = NULL;
    bool in_range = false;
    for (size_t i = 0; i < family->records->count; i++) {
        const struct package *package = &family->records->items[i].package;
        if (package->version != version)
            in_range = range_has(spec->version, version = package->version);
        if ((in_range && spec_matches_build(spec, package)) == (side == MATCHING))
            queue_push(ids, family->first + (Id)i);
    }
}

static Id name_new(struct model *model, enum side side, const char *text)
{
    const char prefix[] = {side, '\0'};
    return pool_str2id(model->pool, pool_tmpjoin(model->pool, prefix, text, NULL), true);
}

static Id name_provided_by(struct model *model, const char *name, Id provider)
{
    Id dependency = pool_str2id(model->pool, name, true);
    SCOPED_QUEUE(providers);
    queue_push(&providers, provider);
    provide(model, dependency, &providers);
    return dependency;
}

static void dependency_add(struct model *model, Id id, Id key, Id dependency)
{
    solvable_add_deparray(pool_id2solvable(model->pool, id), key, dependency, 0);
}

static Id dependency_of(struct model *model, const struct spec *spec, enum side side);

/* A spec that cannot be read becomes a dependency that nothing provides. */
static Id dependency_of_text(struct model *model, const char *text)
{
    Id known = (intptr_t)map_get(&model->matching_by_text, text);
    if (known)
        return known;
    const struct spec *spec = catalog_spec(model->catalog, text);
    return spec ? dependency_of(model, spec, MATCHING) : name_new(model, MATCHING, text);
}

static Id condition_of(struct model *model, const struct condition *condition)
{
    if (condition->spec)
        return dependency_of(model, condition->spec, MATCHING);
    Id left = condition_of(model, condition->left), right = condition_of(model, condition->right);
    return pool_rel2id(model->pool, left, right, condition->needs_both ? REL_AND : REL_OR, true);
}

/* A package that exists only for the solver, to carry dependencies. */
static Id stand_in_add(struct model *model, size_t rank, const char *group)
{
    return solvable_add(model, pool_str2id(model->pool, text_format("#%s", group), true), rank,
                        NULL);
}

/* Replaces each package by a stand-in that needs it and its extras. */
static void extras_wrap(struct model *model, const struct spec *spec, Queue *ids)
{
    for (int i = 0; i < ids->count; i++) {
        Id id = ids->elements[i], stand_in = stand_in_add(model, ids->count - i, spec->text);
        dependency_add(model, stand_in, SOLVABLE_REQUIRES,
                       name_provided_by(model, text_format("@%d", id), id));
        text_list extras = spec_extra_depends(spec, model->package_by_id.items[id]);
        list_each (extra, &extras)
            dependency_add(model, stand_in, SOLVABLE_REQUIRES, dependency_of_text(model, *extra));
        ids->elements[i] = stand_in;
    }
}

/* Leaves one stand-in, which needs one of the packages if the condition holds. */
static void condition_wrap(struct model *model, const struct spec *spec, Queue *ids)
{
    Id wanted = pool_str2id(model->pool, text_format("?%s", spec->text), true);
    provide(model, wanted, ids);
    Id stand_in = stand_in_add(model, 1, text_format("when %s", spec->text));
    Id when = condition_of(model, spec->when);
    dependency_add(model, stand_in, SOLVABLE_REQUIRES,
                   pool_rel2id(model->pool, wanted, when, REL_COND, true));
    queue_empty(ids);
    queue_push(ids, stand_in);
}

static Id dependency_of(struct model *model, const struct spec *spec, enum side side)
{
    struct map *known = side == MATCHING ? &model->matching_by_text : &model->not_matching_by_text;
    Id dependency = (intptr_t)map_get(known, spec->text);
    if (dependency)
        return dependency;
    dependency = name_new(model, side, spec->text);
    map_put(known, spec->text, (void *)(intptr_t)dependency);
    SCOPED_QUEUE(ids);
    members_select(model, spec, side, &ids);
    if (side == MATCHING && spec->extras.count)
        extras_wrap(model, spec, &ids);
    if (side == MATCHING && spec->when)
        condition_wrap(model, spec, &ids);
    provide(model, dependency, &ids);
    return dependency;
}

static void depends_load(struct model *model, const struct family *family)
{
    for (size_t i = 0; i < family->records->count; i++)
        list_each (text, &family->records->items[i].package.depends)
            dependency_add(model, family->first + (Id)i, SOLVABLE_REQUIRES,
                           dependency_of_text(model, *text));
}

/* A constraint on a name that nothing needs restricts nothing. */
static void constraint_load(struct model *model, Id id, const char *text)
{
    const struct spec *spec = catalog_spec(model->catalog, text);
    if (!spec) {
        dependency_add(model, id, SOLVABLE_REQUIRES, name_new(model, MATCHING, text));
        return;
    }
    if (!map_get(&model->family_by_name, spec->name))
        return;
    Id clash = dependency_of(model, spec, NOT_MATCHING);
    if (spec->when)
        clash = pool_rel2id(model->pool, clash, condition_of(model, spec->when), REL_AND, true);
    dependency_add(model, id, SOLVABLE_CONFLICTS, clash);
}

/* Loading a family's dependencies adds more families, until all that can be reached are there. */
static void families_load(struct model *model)
{
    for (size_t i = 0; i < model->families.count; i++)
        depends_load(model, model->families.items[i]);
    size_t reachable = model->families.count;
    for (size_t i = 0; i < reachable; i++) {
        const struct family *family = model->families.items[i];
        for (size_t member = 0; member < family->records->count; member++)
            list_each (text, &family->records->items[member].package.constrains)
                constraint_load(model, family->first + (Id)member, *text);
    }
}

static void job_add(struct model *model, Id how, Id dependency, struct job_cause cause)
{
    queue_push2(&model->jobs, how | SOLVER_SOLVABLE_PROVIDES, dependency);
    list_push(&model->causes, cause);
}

static void virtuals_load(struct model *model, const struct request *request)
{
    list_each (virtual, &request->virtuals) {
        record_list *records = keep(sizeof *records);
        list_push(records, (struct record){.package = virtual->package});
        family_add(model, virtual->package.name, records);
        job_add(model, SOLVER_INSTALL, pool_str2id(model->pool, virtual->package.name, true),
                (struct job_cause){.virtual = virtual});
    }
}

static void requirements_load(struct model *model, const struct request *request,
                              enum demand demand)
{
    list_each (requirement, &request->requirements) {
        const struct spec *spec = requirement->spec;
        struct job_cause cause = {.requirement = requirement};
        if (requirement->demand != demand)
            continue;
        if (demand == DEMAND_PACKAGE)
            job_add(model, SOLVER_INSTALL, dependency_of(model, spec, MATCHING), cause);
        else if (map_get(&model->family_by_name, spec->name))
            job_add(model, demand == DEMAND_WISH ? SOLVER_ERASE | SOLVER_WEAK : SOLVER_ERASE,
                    dependency_of(model, spec, NOT_MATCHING), cause);
    }
}

static void ban(struct model *model, Queue *ids, bool weak, struct job_cause cause)
{
    if (ids->count == 0)
        return;
    Id banned = pool_str2id(model->pool, text_format("-%d", model->jobs.count), true);
    provide(model, banned, ids);
    job_add(model, weak ? SOLVER_ERASE | SOLVER_WEAK : SOLVER_ERASE, banned, cause);
}

static void cpu_builds_ban(struct model *model, const struct request *request,
                           const text_list *cuda_only)
{
    list_each (family, &model->families) {
        SCOPED_QUEUE(ids);
        const record_list *records = (*family)->records;
        for (size_t i = 0; i < records->count; i++)
            if (records->items[i].package.cpu_build)
                queue_push(&ids, (*family)->first + (Id)i);
        const char *name = records->count ? records->items->package.name : NULL;
        ban(model, &ids, request->asks_for_cpu_build && !text_list_has(cuda_only, name),
            (struct job_cause){.framework = name});
    }
}

static void pins_load(struct model *model, const struct request *request)
{
    list_each (pin, &request->pins) {
        const struct family *family = map_get(&model->family_by_name, (*pin)->name);
        SCOPED_QUEUE(others);
        for (size_t i = 0; family && i < family->records->count; i++)
            if (!text_equal(family->records->items[i].package.file, (*pin)->file))
                queue_push(&others, family->first + (Id)i);
        if (family && (size_t)others.count < family->records->count)
            ban(model, &others, true, (struct job_cause){0});
    }
}

/* Of two weak jobs that clash, libsolv drops the later. */
static void model_load(struct model *model, const struct request *request,
                       const text_list *cuda_only)
{
    virtuals_load(model, request);
    requirements_load(model, request, DEMAND_PACKAGE);
    families_load(model);
    requirements_load(model, request, DEMAND_LIMIT);
    cpu_builds_ban(model, request, cuda_only);
    pins_load(model, request);
    requirements_load(model, request, DEMAND_WISH);

    pool_createwhatprovides(model->pool);
    list_each (provision, &model->provisions) {
        Id *ids = model->providers.elements + provision->providers;
        int count = 0;
        while (ids[count])
            count++;
        pool_set_whatprovides(model->pool, provision->dependency,
                              pool_ids2whatprovides(model->pool, ids, count));
    }
}

static void cause_add(const struct job_cause *cause, struct conflict *conflict)
{
    if (cause->requirement)
        list_push(&conflict->requirements, cause->requirement);
    if (cause->virtual)
        list_push(&conflict->virtuals, cause->virtual);
    if (cause->framework)
        text_list_add_once(&conflict->frameworks, cause->framework);
}

static void fact_add(const struct model *model, Solver *solver, Id rule, struct conflict *conflict)
{
    Id source = 0, target = 0, dependency = 0;
    SolverRuleinfo kind = solver_ruleinfo(solver, rule, &source, &target, &dependency);
    if (source <= 0 || !dependency || ISRELDEP(dependency))
        return;
    const char *name = pool_id2str(model->pool, dependency);
    const struct package *package = model->package_by_id.items[source];
    if (package && (*name == MATCHING || *name == NOT_MATCHING))
        list_push(&conflict->facts, (struct fact){
                                        .package = package,
                                        .spec = text_copy(name + 1),
                                        .is_constraint = *name == NOT_MATCHING,
                                        .is_unmet = kind == SOLVER_RULE_PKG_NOTHING_PROVIDES_DEP,
                                    });
}

static struct conflict conflict_of(const struct model *model, Solver *solver)
{
    SCOPED_QUEUE(rules);
    solver_findallproblemrules(solver, 1, &rules);
    struct conflict conflict = {0};
    bool *involved = keep_array(bool, model->causes.count);
    for (int i = 0; i < rules.count; i++) {
        if (solver_ruleclass(solver, rules.elements[i]) == SOLVER_RULE_JOB)
            involved[solver_rule2jobidx(solver, rules.elements[i]) / 2] = true;
        else
            fact_add(model, solver, rules.elements[i], &conflict);
    }
    for (size_t job = 0; job < model->causes.count; job++)
        if (involved[job])
            cause_add(&model->causes.items[job], &conflict);
    return conflict;
}

static struct map chosen_of(const struct model *model, Solver *solver)
{
    struct map chosen = {0};
    for (size_t id = 0; id < model->package_by_id.count; id++) {
        const struct package *package = model->package_by_id.items[id];
        if (package && solver_get_decisionlevel(solver, (Id)id) > 0)
            map_put(&chosen, package->name, package);
    }
    return chosen;
}

struct outcome solver_run(struct catalog *catalog, const struct request *request,
                          const text_list *cuda_only)
{
    scoped(model_drop) struct model model = {.catalog = catalog, .pool = pool_create()};
    model.repo = repo_create(model.pool, "channels");
    model_load(&model, request, cuda_only);

    Solver *solver = solver_create(model.pool);
    struct outcome outcome = {.solved = solver_solve(solver, &model.jobs) == 0};
    if (outcome.solved)
        outcome.chosen = chosen_of(&model, solver);
    else
        outcome.conflict = conflict_of(&model, solver);
    solver_free(solver);
    return outcome;
}
