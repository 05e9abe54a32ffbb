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
#if defined(__AVX512VBMI2__)
    __m512i text = _mm512_loadu_si512(at);
    return _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8(a)) | _mm512_cmpeq_epi8_mask(text, _mm512_set1_epi8(b)) |
           (controls ? _mm512_cmplt_epu8_mask(text, _mm512_set1_epi8(32)) : 0);
#elif defined(__AVX2__)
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

/* Appends the position after each marked byte, and perhaps up to eight useless ones. They are written
 * some at a time, needed or not: testing each would cost more in wrong guesses. */
HOT const char **put_positions(const char **last, const char *at, uint64_t bits) {
    const char **write = last + 1;
    last += __builtin_popcountll(bits);
#if defined(__AVX512VBMI2__)
    const __m512i places = _mm512_set_epi64(0x403F3E3D3C3B3A39, 0x3837363534333231, 0x302F2E2D2C2B2A29, 0x2827262524232221,
                                            0x201F1E1D1C1B1A19, 0x1817161514131211, 0x100F0E0D0C0B0A09, 0x0807060504030201);
    __m512i found = _mm512_maskz_compress_epi8(bits, places), base = _mm512_set1_epi64((int64_t)at);
    do {
        _mm512_storeu_si512(write, _mm512_add_epi64(base, _mm512_cvtepu8_epi64(_mm512_castsi512_si128(found))));
        found = _mm512_alignr_epi64(found, found, 1);
    } while (__builtin_expect((write += 8) <= last, 0));
#else
    do
        for (int i = 0; i < 8; i++, bits &= bits - 1) *write++ = (const char *)((uintptr_t)at + 1 + lowest(bits));
    while (__builtin_expect(bits != 0, 0));
#endif
    return last;
}

#define CUT_SLACK 72 /* `find_cuts` may write this many positions beyond its limit */

/* Appends to `*last` the position after each `cut`, up to the first `stop` or control character,
 * which it returns. NULL if there is none, or if the cuts pass `limit`. */
HOT const char *find_cuts(const char *at, const char *end, char cut, char stop,
                                    const char ***last, const char **limit) {
    for (; *last < limit; at += 64) {
        uint64_t cuts = marks(64, at, end, cut, cut, false);
        uint64_t stops = marks(64, at, end, stop, stop, true) & ~cuts;
        *last = put_positions(*last, at, cuts & (stops - 1) & ~stops);
        if (stops) return at + __builtin_ctzll(stops);
        if (end - at <= 64) break;
    }
    return NULL;
}

#define WINDOW_CUTS 512

/* The columns of some dozens of lines. A line's last position is the start of the next line. */
typedef struct {
    const char *start[WINDOW_CUTS + CUT_SLACK];
    uint32_t ends[WINDOW_CUTS + CUT_SLACK]; /* each line's last place in `start` */
} Window;

/* Cuts lines up to the first that has an `odd` or control character, and returns their number. A
 * loop over blocks, unlike one over lines, has no end to guess and no step that waits for the last. */
HOT size_t cut_window(Window *window, const char *at, const char *end, char cut, char odd) {
    const char **last = window->start;
    uint32_t *line_end = window->ends;
    *last = at;
    for (uint64_t odds = 0; !odds && end - at >= 64 && last < window->start + WINDOW_CUTS; at += 64) {
        uint64_t newlines = marks64(at, '\n', '\n', false), cuts = marks64(at, cut, cut, false) | newlines;
        if (__builtin_expect((odds = marks64(at, odd, odd, true) & ~cuts) != 0, 0)) newlines &= (odds - 1) & ~odds;
        do {
            *line_end = (uint32_t)(last - window->start) + (uint32_t)__builtin_popcountll(cuts & (newlines ^ (newlines - 1)));
            line_end += newlines != 0;
        } while (__builtin_expect((newlines &= newlines - 1) != 0, 0));
        last = put_positions(last, at, cuts);
    }
    return (size_t)(line_end - window->ends);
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
