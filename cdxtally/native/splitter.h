/* The hot loop: splits lines into records. Python is asked once for each new kind and month. */
#ifndef CDXTALLY_SPLITTER_H
#define CDXTALLY_SPLITTER_H

#include "fields.h"
#include "table.h"

enum { KINDS, MONTHS, NUMBERS, LIST_COUNT };

/* Python's answer about a kind or month is its id, above four bits. If a line's two answers have
 * any of those bits in common, they are the outcome under which it is passed over. */
#define OUTCOME_BITS 4
#define OUTCOME_LIMIT (1 << OUTCOME_BITS)
#define RECENT_BITS 10

/* In front of a table: one place for each key, and so one load for a known one. */
typedef struct {
    uint64_t key[6], answer;
} RecentKind;

typedef struct {
    uint64_t key, answer;
} RecentMonth;

typedef struct {
    PyObject_HEAD
    PyObject *ask_kind, *ask_month;
    PyThreadState *thread; /* set while lines are split without the GIL */
    bool failed;
    bool may_start[256];
    Dialect dialect;
    Table kinds, months; /* each -> its answer */
    Column *fields;      /* row after row */
    uint32_t *lists[LIST_COUNT];
    size_t count, room;
    uint32_t lines; /* since the batch began */
    uint32_t outcomes[OUTCOME_LIMIT];
    RecentKind recent_kinds[1 << RECENT_BITS];
    RecentMonth recent_months[1 << RECENT_BITS];
} Splitter;

#define NO_ANSWER UINT64_MAX

bool splitter_grow(Splitter *self);

/* The answer under `key`, for which Python is asked if it is new. A text with no address is None. */
uint64_t splitter_answer(Splitter *self, Table *memo, Span key, const Span *texts);

HOT Span words(const uint64_t *first, size_t count) {
    return (Span){(const char *)first, count * sizeof *first};
}

/* As much of a URL as can tell its scheme: through the first colon. Where a dot or a slash comes
 * first, that alone, so that each host of an index without schemes is no new kind. */
HOT Span url_start(Span key, Span url) {
    static const Span unsettled = {NULL, 0};
    if (url.size < 2) /* a SURT says nothing of the scheme, but another key may */
        return (!url.size || is_dash(url)) && find_padded(key, ')') < find_padded(key, '/') ? (Span){BLANK, 0} : unsettled;
    Vector text = load16(url.at);
    uint64_t found = bits_of((text == ':') | within(text, '.', '/'));
    size_t last = (size_t)__builtin_ctzll(found | 1 << 16);
    bool settled = found && last + 1 < url.size;
    if (!settled || (url.at[last] == ':' && is_digit(url.at[last + 1]))) return unsettled; /* perhaps a port */
    if (url.at[last] == ':') return (Span){url.at, last + 1};
    if (url.at[last] == '.') { /* a host, unless a scheme with a dot ends before the first slash */
        size_t slash = find_padded(url, '/');
        if (slash < url.size && url.at[slash - 1] == ':') return unsettled;
    }
    return (Span){url.at + last, 1};
}

HOT uint64_t find_kind(Splitter *self, const Span *field) {
    Span start = url_start(field[KEY], field[URL]), mime = field[MIME], status = field[STATUS];
    if (!start.at || mime.size > TEXT_LIMIT || status.size > 7) return NO_ANSWER;
    uint64_t key[6]; /* padded with zeros, which no field holds, and never all zeros */
    key[0] = status.at ? word_of(status, status.at + SLACK) | (uint64_t)1 << 63 : UINT64_MAX;
    put_words(key + 1, 2, start, start.at + SLACK);
    put_words(key + 3, 3, (Span){mime.at, mime.size < 24 ? mime.size : 24}, mime.at + SLACK);
    uint64_t hash = (key[0] ^ key[1] << 19 ^ key[4] >> 1) * 0x9E3779B97F4A7C15u + (key[3] ^ key[5] << 7) * 0xC2B2AE3D27D4EB4Fu;
    RecentKind *recent = &self->recent_kinds[hash >> (64 - RECENT_BITS)];
    uint64_t differs = mime.size > 24;
    for (int i = 0; i < 6; i++) differs |= key[i] ^ recent->key[i];
    if (__builtin_expect(!differs, 1)) return recent->answer;
    char whole[24 + TEXT_LIMIT];
    Span texts[3] = {start, mime, status}, joined = span(whole, put(put(whole, words(key, 3)), mime));
    uint64_t answer = splitter_answer(self, &self->kinds, joined, texts);
    if (answer != NO_ANSWER && mime.size <= 24) memcpy(recent->key, key, sizeof key), recent->answer = answer;
    return answer;
}

HOT uint64_t find_month(Splitter *self, Span date) {
    uint64_t key = word_of((Span){date.at, 6}, date.at + SLACK);
    /* The low halves of the digits, packed so that the months of some decades do not collide. */
    size_t place = ((key >> 16 & 15) * 10 + (key >> 24 & 15)) * 13 + (key >> 32 & 15) * 10 + (key >> 40 & 15);
    RecentMonth *recent = &self->recent_months[place % (1 << RECENT_BITS)];
    if (__builtin_expect(recent->key == key, 1)) return recent->answer;
    Span month = {date.at, 6};
    uint64_t answer = splitter_answer(self, &self->months, month, &month);
    if (answer != NO_ANSWER) *recent = (RecentMonth){key, answer};
    return answer;
}

/* Takes lines up to `stop`, and returns the start of the first that it declines. */
HOT const char *split_lines(Splitter *self, const char *line, const char *stop) {
    size_t width = (size_t)self->dialect.field_count + 1;
    for (const char *next; line < stop; line = next) {
        if (self->count == self->room && !splitter_grow(self)) break;
        size_t row = self->count;
        Span *field = self->fields->spans + row * width;
        uint64_t kind, month;
        if (!self->may_start[(unsigned char)*line] ||
            !(next = line_fields(&self->dialect, &self->fields->arena, line, stop + SLACK, field)) ||
            (kind = find_kind(self, field)) == NO_ANSWER || (month = find_month(self, field[DATE])) == NO_ANSWER)
            break;
        if (!field[STATUS].at) field[STATUS] = DASH;
        size_t outcome = kind & month & (OUTCOME_LIMIT - 1);
        self->lists[KINDS][row] = (uint32_t)(kind >> OUTCOME_BITS);
        self->lists[MONTHS][row] = (uint32_t)(month >> OUTCOME_BITS);
        self->lists[NUMBERS][row] = ++self->lines;
        self->outcomes[outcome]++;
        self->count = row + !outcome; /* with no branch, which could not be predicted */
    }
    return line;
}

/* splitter_avx2.c has the same loop, built for processors with wider vectors. */
const char *split_lines_avx2(Splitter *self, const char *line, const char *stop);

#endif
