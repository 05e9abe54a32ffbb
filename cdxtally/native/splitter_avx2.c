/* The hot loop once more, for AVX2. The splitter calls it only where the processor has that. */
#if defined(__x86_64__) && defined(__SSE2__) && !defined(__clang__) && !defined(CDXTALLY_NO_AVX2)
#pragma GCC target("avx2,bmi,bmi2,popcnt")
#endif
#include "splitter.h"

const char *split_lines_avx2(Splitter *self, const char *line, const char *stop) {
    return split_lines(self, line, stop);
}
