/* The hot loop: splits lines into records. Python is asked once for each new kind and month. */
#ifndef CDXTALLY_SPLITTER_H
#define CDXTALLY_SPLITTER_H

#include "fields.h"
#include "table.h"

enum { KINDS, MONTHS, NUMBERS, LIST_COUNT };

typedef struct {
    PyObject_HEAD
    PyObject *ask_kind, *ask_month;
    PyThreadState *thread; /* set while lines are split without the GIL */
    bool failed;
    bool may_start[256];
    Dialect dialect;
    Table kinds, months; /* each -> its id */
    Column *fields;      /* FIELD_COUNT texts for each record */
    uint32_t *lists[LIST_COUNT];
    size_t count, room;
    uint32_t lines; /* since the batch began */
} Splitter;

bool splitter_grow(Splitter *self);

/* Asks Python for an id, and remembers it under `key`. A text with no address is None. */
uint32_t splitter_learn(Splitter *self, Table *memo, Span key, const Span *texts);

HOT Span words(const uint64_t *first, size_t count) {
    return (Span){(const char *)first, count * sizeof *first};
}

/* As much of a URL as can tell its scheme: through the first colon, dot or slash. */
HOT Span url_start(Span key, Span url) {
    static const Span unsettled = {NULL, 0};
    if (url.size < 2) /* a SURT says nothing of the scheme, but another key may */
        return (!url.size || is_dash(url)) && find_padded(key, ')') < find_padded(key, '/') ? (Span){BLANK, 0} : unsettled;
    Vector text = load16(url.at);
    uint64_t found = bits_of((text == ':') | within(text, '.', '/'));
    size_t last = (size_t)__builtin_ctzll(found | 1 << 16);
    bool settled = found && last + 1 < url.size;
    if (!settled || (url.at[last] == ':' && is_digit(url.at[last + 1]))) return unsettled; /* perhaps a port */
    if (url.at[last] == '.') { /* a host, unless a scheme with a dot ends before the first slash */
        size_t slash = find_padded(url, '/');
        if (slash < url.size && url.at[slash - 1] == ':') return unsettled;
    }
    return (Span){url.at, last + 1};
}

HOT uint32_t find_kind(Splitter *self, const Span *field) {
    Span texts[3] = {url_start(field[KEY], field[URL]), field[MIME], field[STATUS]};
    if (!texts[0].at || texts[1].size > TEXT_LIMIT || texts[2].size > 7) return 0;
    uint64_t joined[3 + (TEXT_LIMIT + 7) / 8]; /* padded with zeros, which no field holds */
    joined[0] = texts[2].at ? word_of(texts[2], texts[2].at + SLACK) : UINT64_MAX;
    put_words(joined + 1, 2, texts[0], texts[0].at + SLACK);
    uint32_t entry;
    Span key = words(joined, 6);
    if (texts[1].size <= 24) { /* the same steps, but with a size that the compiler knows */
        put_words(joined + 3, 3, texts[1], texts[1].at + SLACK);
        entry = table_find(&self->kinds, words(joined, 6));
    } else {
        key = words(joined, 3 + (texts[1].size + 7) / 8);
        joined[key.size / 8 - 1] = 0;
        put((char *)(joined + 3), texts[1]);
        entry = table_find(&self->kinds, key);
    }
    return entry ? entry : splitter_learn(self, &self->kinds, key, texts);
}

HOT uint32_t find_month(Splitter *self, Span date) {
    Span month = {date.at, 6};
    uint64_t key = word_of(month, date.at + SLACK);
    uint32_t entry = table_find(&self->months, words(&key, 1));
    return entry ? entry : splitter_learn(self, &self->months, words(&key, 1), &month);
}

/* Takes lines up to `stop`, and returns the start of the first that it declines. */
HOT const char *split_lines(Splitter *self, const char *line, const char *stop) {
    for (const char *next; line < stop; line = next) {
        if (self->count == self->room && !splitter_grow(self)) break;
        Span *field = self->fields->spans + self->count * FIELD_COUNT;
        uint32_t kind, month;
        if (!self->may_start[(unsigned char)*line] ||
            !(next = line_fields(&self->dialect, &self->fields->arena, line, stop + SLACK, field)) ||
            !(kind = find_kind(self, field)) || !(month = find_month(self, field[DATE])))
            break;
        if (!field[STATUS].at) field[STATUS] = DASH;
        self->lists[KINDS][self->count] = (uint32_t)*table_value(&self->kinds, kind);
        self->lists[MONTHS][self->count] = (uint32_t)*table_value(&self->months, month);
        self->lists[NUMBERS][self->count++] = ++self->lines;
    }
    return line;
}

/* splitter_avx2.c has the same loop, built for processors with wider vectors. */
const char *split_lines_avx2(Splitter *self, const char *line, const char *stop);

#endif
