#include "common/library.h"

#include "common/text.h"

#include <link.h>
#include <stdlib.h>

char *library_path(void *library)
{
    struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0)
        return text_copy("an unknown file");
    char *path = realpath(map->l_name, NULL);
    return path ? path : text_copy(map->l_name);
}
