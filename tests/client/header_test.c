#include "support/support.h"

static const char *const compilers[] = {"gcc -x c -std=c11", "clang -x c -std=c11",
                                        "g++ -x c++ -std=c++20", "clang++ -x c++ -std=c++20"};

TEST(header_and_macros_compile_without_warnings_under_each_installed_compiler)
{
    int installed = 0;
    for (int i = 0; i < COUNT(compilers); i++) {
        if (run("%s --version", compilers[i])->status != 0)
            continue;
        installed++;
        run_ok("%s -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror"
               " -I\"$SOURCE_DIR/include\" $(pkg-config --cflags libpq json-c)"
               " \"$SOURCE_DIR/tests/client/every_macro.c\"",
               compilers[i]);
    }
    ck_assert_int_gt(installed, 0);
}
