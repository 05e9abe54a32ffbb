/* Finds delimiters, many bytes at a time. */
#ifndef CDXTALLY_MARKS_H
#define CDXTALLY_MARKS_H

#include "vectors.h"

HOT Matches marks16(const char *at, char a, char b, bool controls) {
    Vector text = load16(at);
    Matches found = (text == (uint8_t)a) | (text == (uint8_t)b);
    return controls ? found | (text <= 31) : found;
}

#if defined(__AVX2__)
HOT uint64_t marks32(const char *at, char a, char b, bool controls) {
    __m256i text = _mm256_loadu_si256((const __m256i *)at), limit = _mm256_set1_epi8(31);
    __m256i found = _mm256_or_si256(_mm256_cmpeq_epi8(text, _mm256_set1_epi8(a)),
                                    _mm256_cmpeq_epi8(text, _mm256_set1_epi8(b)));
    if (controls)
        found = _mm256_or_si256(found, _mm256_cmpeq_epi8(_mm256_min_epu8(text, limit), text));
    return (uint32_t)_mm256_movemask_epi8(found);
}
#endif

HOT uint64_t marks64(const char *at, char a, char b, bool controls) {
#if defined(__AVX2__)
    return marks32(at, a, b, controls) | marks32(at + 32, a, b, controls) << 32;
#else
    return bits_of_four(marks16(at, a, b, controls), marks16(at + 16, a, b, controls),
                        marks16(at + 32, a, b, controls), marks16(at + 48, a, b, controls));
#endif
}

/* The position of the lowest bit. Any number will do for 0. */
HOT uint64_t lowest(uint64_t bits) {
#if defined(__BMI__)
    return _tzcnt_u64(bits);
#else
    return (uint64_t)__builtin_ctzll(bits | 1ull << 63);
#endif
}

/* A bit for each of the next 16 or 64 bytes that is `a`, `b` or, if asked, a control character. */
HOT uint64_t marks(int width, const char *at, const char *end, char a, char b,
                             bool controls) {
    uint64_t bits = 0;
    if (__builtin_expect(end - at >= width, 1))
        return width == 16 ? bits_of(marks16(at, a, b, controls)) : marks64(at, a, b, controls);
    for (int i = 0; i < width && i < end - at; i++)
        bits |= (uint64_t)(at[i] == a || at[i] == b || (controls && (uint8_t)at[i] < 32)) << i;
    return bits;
}

/* The first `a`, `b` or control character, or `end`. */
HOT const char *next_mark(const char *at, const char *end, char a, char b) {
    for (;; at += 16) {
        uint32_t bits = (uint32_t)marks(16, at, end, a, b, true);
        if (bits) return at + __builtin_ctz(bits);
        if (end - at <= 16) return end;
    }
}

#define CUT_SLACK 72 /* `find_cuts` may write this many positions beyond its limit */

/* Appends to `*last` the position after each `cut`, up to the first `stop` or control character,
 * which it returns. NULL if there is none, or if the cuts pass `limit`. */
HOT const char *find_cuts(const char *at, const char *end, char cut, char stop,
                                    const char ***last, const char **limit) {
    for (const char **out = *last; out < limit; at += 64) {
        uint64_t cuts = marks(64, at, end, cut, cut, false);
        uint64_t stops = marks(64, at, end, stop, stop, true) & ~cuts;
        cuts &= (stops - 1) & ~stops;
        const char **write = out;
        *last = out += __builtin_popcountll(cuts);
        do /* some at a time, needed or not: testing each would cost more in wrong guesses */
            for (int i = 0; i < 6; i++, cuts &= cuts - 1)
                *++write = (const char *)((uintptr_t)at + 1 + lowest(cuts));
        while (cuts);
        if (stops) return at + __builtin_ctzll(stops);
        if (end - at <= 64) break;
    }
    return NULL;
}

/* The start of the next line, if a line ends at `at`. */
HOT const char *after_line_end(const char *at, const char *end) {
    if (at < end && *at == '\r') at++;
    return at < end && *at == '\n' ? at + 1 : NULL;
}

HOT const char *skip_spaces(const char *at, const char *end) {
    while (at < end && *at == ' ') at++;
    return at;
}

#endif
