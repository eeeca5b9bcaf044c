#include "base/memory.h"
#include "net/http.h"
#include "unit.h"

static void secrets_are_removed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"https://alice:secret@host/channel", "https://host/channel"},
        {"https://secret@host:8443", "https://host:8443"},
        {"https://alice:se@cret@host/a", "https://host/a"},
        {"https://alice:se/cr#et@host/a", "https://host/a"},
        {"https://alice:/secret@host/a", "https://host/a"},
        {"https://host/t/secret/channel/a.conda", "https://host/channel/a.conda"},
        {"https://host/t/tk-1/tk/tk-8.6.conda", "https://host/tk/tk-8.6.conda"},
        {"https://alice:secret@host/api/t/top-secret/channel", "https://host/api/channel"},
        {"https://host/t/secret", "https://host"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(url_without_secrets(cases[i][0]), cases[i][1]);
}

static void other_addresses_stay(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "conda-forge",
        "/home/t/me@work/channel",
        "file:///home/t/me@work/channel",
        "http://[::1]/a@b",
        "http://host:8080/project@v1.tar.gz",
        "https://host/packages/source/t/torch/torch-2.0.tar.gz",
        "https://",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(url_without_secrets(cases[i]), cases[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(secrets_are_removed),
                                       cmocka_unit_test(other_addresses_stay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
