/* The hot loop once more, for AVX-512. The splitter calls it only where the processor has that. */
#if defined(__x86_64__) && defined(__SSE2__) && !defined(__clang__) && __GNUC__ >= 8 && \
    !defined(CDXTALLY_NO_AVX2) && !defined(CDXTALLY_NO_AVX512)
#pragma GCC target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512vl,avx512vbmi2")
#endif
#include "splitter.h"

const char *split_lines_avx512(Splitter *self, const char *line, const char *stop) {
    return split_lines(self, line, stop);
}
