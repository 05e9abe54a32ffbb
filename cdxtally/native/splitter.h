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
    uint64_t key[5], answer;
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

/* The first `size` of eight readable bytes. */
HOT uint64_t padded_word(const char *at, size_t size) { return word_of((Span){at, size}, at + 8); }

/* Never 0, which an empty place holds. */
HOT uint64_t status_word(Span status) { return status.at ? padded_word(status.at, status.size) | (uint64_t)1 << 63 : UINT64_MAX; }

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

RARE uint64_t ask_kind(Splitter *self, Span start, const Span *field) {
    Span mime = field[MIME], status = field[STATUS];
    if (!start.at || mime.size > TEXT_LIMIT || status.size > 7) return NO_ANSWER;
    uint64_t head[3] = {status_word(status)};
    put_words(head + 1, 2, start, start.at + SLACK);
    char whole[sizeof head + TEXT_LIMIT];
    Span texts[3] = {start, mime, status}, key = span(whole, put(put(whole, (Span){(char *)head, sizeof head}), mime));
    return splitter_answer(self, &self->kinds, key, texts);
}

HOT uint64_t find_kind(Splitter *self, const Span *field) {
    Span url = field[URL], mime = field[MIME], status = field[STATUS];
    uint64_t key[5], first = padded_word(url.at, 8); /* zeros pad the key, and no field holds one */
    bool secure = first == padded_word("https://", 8), usual = secure | ((first << 8 >> 8) == padded_word("http://", 7));
    Span start = __builtin_expect(usual && url.size > 7, 1) ? (Span){url.at, 5 + secure} : url_start(field[KEY], url);
    if (__builtin_expect(!start.at || start.size > 8 || mime.size > 24 || status.size > 7, 0)) return ask_kind(self, start, field);
    key[0] = status_word(status);
    key[1] = padded_word(start.at, start.size);
    put_words(key + 2, 3, mime, mime.at + SLACK);
    uint64_t hash = (key[0] ^ key[1] << 19 ^ key[3] >> 1) * 0x9E3779B97F4A7C15u + (key[2] ^ key[4] << 7) * 0xC2B2AE3D27D4EB4Fu;
    RecentKind *recent = &self->recent_kinds[hash >> (64 - RECENT_BITS)];
    uint64_t differs = 0;
    for (int i = 0; i < 5; i++) differs |= key[i] ^ recent->key[i];
    if (__builtin_expect(!differs, 1)) return recent->answer;
    uint64_t answer = ask_kind(self, start, field);
    if (answer != NO_ANSWER) *recent = (RecentKind){{key[0], key[1], key[2], key[3], key[4]}, answer};
    return answer;
}

HOT uint64_t find_month(Splitter *self, Span date) {
    uint64_t key = padded_word(date.at, 6), digits = key >> 16 & 0x0F0F0F0F, pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF;
    /* Thirteen places for each year, so that the months of some decades do not collide. */
    RecentMonth *recent = &self->recent_months[(pairs * 13 + (pairs >> 16)) % (1 << RECENT_BITS)];
    if (__builtin_expect(recent->key == key, 1)) return recent->answer;
    Span month = {date.at, 6};
    uint64_t answer = splitter_answer(self, &self->months, month, &month);
    if (answer != NO_ANSWER) *recent = (RecentMonth){key, answer};
    return answer;
}

HOT Span *next_row(Splitter *self) { return self->fields->spans + self->count * ((size_t)self->dialect.field_count + 1); }

/* Keeps the next row, whose fields are filled in, or books it as passed over. */
HOT bool take_row(Splitter *self, Span *field) {
    uint64_t kind, month;
    if ((kind = find_kind(self, field)) == NO_ANSWER || (month = find_month(self, field[DATE])) == NO_ANSWER) return false;
    if (!field[STATUS].at) field[STATUS] = DASH;
    size_t row = self->count, outcome = kind & month & (OUTCOME_LIMIT - 1);
    self->lists[KINDS][row] = (uint32_t)(kind >> OUTCOME_BITS);
    self->lists[MONTHS][row] = (uint32_t)(month >> OUTCOME_BITS);
    self->lists[NUMBERS][row] = ++self->lines;
    self->outcomes[outcome]++;
    self->count = row + !outcome; /* with no branch, which could not be predicted */
    return true;
}

HOT bool may_take(Splitter *self, const char *line) {
    return self->may_start[(unsigned char)*line] && (self->count < self->room || splitter_grow(self));
}

/* The same steps for a stretch of a window's lines that have one layout and nothing to mend. That keeps
 * the layout and the counts out of the loop. Returns the first line that it left. */
HOT size_t take_alike(Splitter *self, Window *window, size_t line, size_t count, int field_count) {
    const Dialect *dialect = &self->dialect;
    const char **start = window->start + (line ? window->ends[line - 1] : 0);
    const ptrdiff_t width = window->start + window->ends[line] - start;
    const Layout *layout = layout_of(dialect, start, (int)width);
    if (!layout || !starts_as_usual(layout)) return line;
    const bool is_alone = !layout->checked && &dialect->layouts[__builtin_ctz(dialect->layouts_by_width[width])] == layout;
    uint32_t *restrict kinds = self->lists[KINDS], *restrict months = self->lists[MONTHS], *restrict numbers = self->lists[NUMBERS];
    uint32_t number = self->lines;
    Span *rows = self->fields->spans;
    size_t row = self->count;
    if (count - line > self->room - row) count = line + self->room - row;
    for (; line < count && window->start + window->ends[line] == start + width; line++, start += width) {
        if (!self->may_start[(uint8_t)*start[0]] || !(is_alone || layout_of(dialect, start, (int)width) == layout)) break;
        const Span field[] = {token(start, KEY), token(start, DATE), token(start, URL), token(start, MIME), token(start, STATUS)};
        Span *restrict out = rows + row * ((size_t)field_count + 1);
        for (int i = KEY; i <= STATUS; i++) out[i].at = field[i].at, out[i].size = field[i].size; /* a whole copy would stall */
        fill_later_fields(layout, start, field_count, out);
        out[field_count] = span(start[0], start[width] - 1);
        uint64_t kind, month;
        if (!is_usual_date(field[DATE]) || (kind = find_kind(self, field)) == NO_ANSWER ||
            (month = find_month(self, field[DATE])) == NO_ANSWER)
            break;
        size_t outcome = kind & month & (OUTCOME_LIMIT - 1);
        kinds[row] = (uint32_t)(kind >> OUTCOME_BITS), months[row] = (uint32_t)(month >> OUTCOME_BITS), numbers[row] = ++number;
        self->outcomes[outcome]++;
        row += !outcome;
    }
    self->count = row, self->lines = number;
    return line;
}

static __attribute__((noinline, unused)) size_t take_stretch(Splitter *self, Window *window, size_t line, size_t count) {
    int field_count = self->dialect.field_count;
    return field_count == SIZE + 1 ? take_alike(self, window, line, count, SIZE + 1) : take_alike(self, window, line, count, field_count);
}

/* Takes plain lines of columns, a window at a time, and returns the start of the first other line. */
static __attribute__((noinline, unused)) const char *split_plain_lines(Splitter *self, const char *line, const char *stop) {
    Window window;
    for (size_t count; (count = cut_window(&window, line, stop, self->dialect.delimiter, '{'));) {
        bool is_regular = true; /* until a stretch ends where it starts */
        for (size_t i = 0; i < count; i++) {
            size_t next = is_regular ? take_stretch(self, &window, i, count) : i;
            is_regular = next > i;
            if ((i = next) == count) break;
            const char **start = window.start + (i ? window.ends[i - 1] : 0);
            int width = (int)(window.start + window.ends[i] - start);
            if (width > COLUMN_LIMIT || self->failed || !may_take(self, *start)) return *start;
            Span *field = next_row(self);
            if (!cut_line_fields(&self->dialect, &self->fields->arena, start, width, field) || !take_row(self, field))
                return *start;
        }
        line = window.start[window.ends[count - 1]];
    }
    return line;
}

/* Takes lines up to `stop`, and returns the start of the first that it declines. */
HOT const char *split_lines(Splitter *self, const char *line, const char *stop) {
    while (line < stop && !self->failed && may_take(self, line)) {
        Span *field = next_row(self);
        const char *next = line_fields(&self->dialect, &self->fields->arena, line, stop + SLACK, field);
        if (!next || !take_row(self, field)) break;
        line = next[-2] == '}' || next[-2] == '\r' ? next : split_plain_lines(self, next, stop);
    }
    return line;
}

/* The same loop, built for processors with wider vectors, each in a file of its own. */
const char *split_lines_avx512(Splitter *self, const char *line, const char *stop);
const char *split_lines_avx2(Splitter *self, const char *line, const char *stop);

#endif
