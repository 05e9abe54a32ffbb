/* The hot loop once more, for AVX2. The scanner calls it only where the processor has that. */
#if defined(__x86_64__) && defined(__SSE2__) && !defined(__clang__) && !defined(CDXTALLY_NO_AVX2)
#pragma GCC target("avx2,bmi,bmi2,popcnt")
#endif
#include "counting.h"

const char *count_lines_avx2(Scanner *self, const char *line, const char *end, Py_ssize_t *taken) {
    return count_lines(self, line, end, taken);
}
