#include "midi.h"

#include "keyboard.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ESCAPE = 0xF7, META = 0xFF };
enum { END_OF_TRACK = 0x2F, SET_TEMPO = 0x51, DEFAULT_TEMPO = 500000, CHUNK_HEADER = 8 };

typedef struct {
    const uint8_t *at, *end;
} bytes_t;

typedef struct {
    double tick;
    double seconds; /* the time of `tick` */
    double seconds_per_tick;
    size_t order; /* of two changes at one tick, the later in the file holds */
} tempo_t;

/*
 * Until convert_to_seconds(), the score is timed in ticks, which a double holds exactly for any
 * file within the size limit.
 */
typedef struct {
    score_t *score;
    problem_t *problem;
    unsigned format, track_count, track;
    unsigned ticks_per_beat; /* 0 with SMPTE time, which tempo changes do not affect */
    double first_seconds_per_tick;
    tempo_t *tempos;
    size_t tempo_count, tempo_capacity;
    keyboard_t keyboard;
    size_t bad_keys, bad_tempos;
    double tick;
    uint32_t order;
    uint8_t running_status;
    bool track_ended, ran_out;
} reader_t;

static size_t left(const bytes_t *bytes)
{
    return (size_t)(bytes->end - bytes->at);
}

static bool has_tag(const bytes_t *bytes, size_t offset, const char *tag)
{
    return left(bytes) >= offset + 4 && memcmp(bytes->at + offset, tag, 4) == 0;
}

static uint32_t big_endian(const uint8_t *at, int size)
{
    uint32_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | at[i];
    return value;
}

/* Splits off the chunk at the front, unless it is cut short. */
static bool take_chunk(bytes_t *file, bool riff, bytes_t *body)
{
    if (left(file) < CHUNK_HEADER)
        return false;
    uint32_t size = big_endian(file->at + 4, 4);
    if (riff)
        size = __builtin_bswap32(size);
    if (size > left(file) - CHUNK_HEADER)
        return false;
    *body = (bytes_t){file->at + CHUNK_HEADER, file->at + CHUNK_HEADER + size};
    file->at = body->end;
    if (riff && size % 2 && left(file) > 0)
        file->at++;
    return true;
}

static bool damaged(reader_t *reader, const char *what)
{
    return fail(reader->problem, "track %u %s", reader->track + 1, what);
}

static const uint8_t *take(reader_t *reader, bytes_t *track, size_t size)
{
    if (size > left(track)) {
        reader->ran_out = true;
        damaged(reader, "is truncated in the middle of an event, or damaged before it");
        return NULL;
    }
    track->at += size;
    return track->at - size;
}

static bool take_number(reader_t *reader, bytes_t *track, uint32_t *number)
{
    *number = 0;
    for (int i = 0; i < 4; i++) {
        const uint8_t *byte = take(reader, track, 1);
        if (!byte)
            return false;
        *number = *number << 7 | (*byte & 0x7F);
        if (*byte < 0x80)
            return true;
    }
    return damaged(reader, "is damaged: a number is longer than four bytes");
}

static bool add_tempo(reader_t *reader, double seconds_per_tick)
{
    size_t count = reader->tempo_count;
    tempo_t *tempos = make_room(reader->tempos, &reader->tempo_capacity, count, sizeof *tempos);
    if (!tempos)
        return fail(reader->problem, "out of memory");
    reader->tempos = tempos;
    tempos[reader->tempo_count++] = (tempo_t){reader->tick, 0, seconds_per_tick, count};
    return true;
}

static size_t data_size(uint8_t status)
{
    if (status >= SYSEX)
        return status == 0xF2 ? 2 : status == 0xF1 || status == 0xF3;
    return (status & 0xE0) == 0xC0 ? 1 : 2;
}

/* Long system messages hold samples or a display's text, which no synthesiser here could use. */
static bool add_control(reader_t *reader, uint8_t status, const uint8_t *data, size_t size)
{
    message_t control = {.time = reader->tick, .order = reader->order, .status = status};
    if (size > sizeof control.data)
        return true;
    for (; control.size < size; control.size++)
        control.data[control.size] = data[control.size] > 127 ? 127 : data[control.size];
    return messages_add(&reader->score->controls, control) ||
           fail(reader->problem, "out of memory");
}

/* Editors write data over 127. A file has no status byte there, so the message keeps its length. */
static bool read_message(reader_t *reader, bytes_t *track, uint8_t status)
{
    size_t size = data_size(status);
    const uint8_t *data = take(reader, track, size);
    if (!data)
        return false;
    uint8_t kind = status & 0xF0;
    if (kind == SYSEX || (kind == CONTROLLER && data[0] > 127))
        return true;
    if (size < 2 || (kind != NOTE_ON && kind != NOTE_OFF))
        return add_control(reader, status, data, size);
    uint8_t velocity = kind == NOTE_OFF ? 0 : data[1] > 127 ? 127 : data[1];
    if (data[0] > 127) {
        reader->bad_keys += velocity > 0;
        return true;
    }
    return keyboard_add(&reader->keyboard, reader->tick, reader->order, status & 0x0F, data[0],
                        velocity) ||
           fail(reader->problem, "out of memory");
}

static const uint8_t *take_counted(reader_t *reader, bytes_t *track, uint32_t *size)
{
    return take_number(reader, track, size) ? take(reader, track, *size) : NULL;
}

static bool read_system(reader_t *reader, bytes_t *track, uint8_t status)
{
    uint32_t size;
    const uint8_t *data = take_counted(reader, track, &size);
    if (!data)
        return false;
    bool is_whole = status == SYSEX && size > 1 && data[size - 1] == ESCAPE;
    return !is_whole || add_control(reader, SYSEX, data, size - 1);
}

static bool read_meta(reader_t *reader, bytes_t *track)
{
    uint32_t size;
    const uint8_t *type = take(reader, track, 1);
    if (type && *type == END_OF_TRACK) {
        track->at += left(track) > 0 && *track->at == 0;
        reader->track_ended = true;
        return true;
    }
    const uint8_t *data = type ? take_counted(reader, track, &size) : NULL;
    if (!data)
        return false;
    if (*type != SET_TEMPO || reader->ticks_per_beat == 0)
        return true;
    if (size < 3 || big_endian(data, 3) == 0) {
        reader->bad_tempos++;
        return true;
    }
    return add_tempo(reader, big_endian(data, 3) / 1e6 / reader->ticks_per_beat);
}

/* Running status outlives meta and system events here, since real files count on that. */
static bool read_event(reader_t *reader, bytes_t *track)
{
    uint32_t delta;
    const uint8_t *first = take_number(reader, track, &delta) ? take(reader, track, 1) : NULL;
    if (!first)
        return false;
    reader->tick += delta;
    reader->order++;
    uint8_t status = *first;
    if (status == META)
        return read_meta(reader, track);
    if (status == SYSEX || status == ESCAPE)
        return read_system(reader, track, status);
    if (status < 0x80) {
        track->at--;
        status = reader->running_status;
        if (!status)
            return damaged(reader, "is damaged: an event has no status byte");
    } else if (status < SYSEX) {
        reader->running_status = status;
    }
    return read_message(reader, track, status);
}

/* The tag may also stand in a lyric, but is then followed by no likely length. */
static bool is_track_at(const bytes_t *bytes, size_t offset)
{
    return has_tag(bytes, offset, "MTrk") && left(bytes) >= offset + CHUNK_HEADER &&
           big_endian(bytes->at + offset + 4, 4) < left(bytes) + UINT16_MAX;
}

/*
 * A stated length is believed if a track or the file's end comes there, or if no end of track shows
 * it to be wrong. `rest` starts at the track's first event.
 */
static bool length_is_right(const bytes_t *rest, size_t length)
{
    if (length >= left(rest) || is_track_at(rest, length))
        return length <= left(rest);
    size_t next = 0;
    while (next < left(rest) && !is_track_at(rest, next))
        next++;
    return next > length && !memmem(rest->at + length - 2, next - length + 2, "\xFF\x2F", 2);
}

/* Moves `file` past the track at its front. */
static bool read_events(reader_t *reader, bytes_t *file)
{
    enum { END_OF_TRACK_BYTES = 4 };
    size_t length = big_endian(file->at + 4, 4);
    file->at += CHUNK_HEADER;
    bool believed = length_is_right(file, length);
    size_t missing = length > left(file) ? length - left(file) : 0;
    bytes_t track = {file->at, believed ? file->at + length : file->end};
    bool ok = true;
    while (ok && left(&track) > 0 && !reader->track_ended &&
           (believed || !has_tag(&track, 0, "MTrk")))
        ok = read_event(reader, &track);
    file->at = believed && !has_tag(&track, 0, "MTrk") ? track.end : track.at;

    bool is_cut = missing > 0 && !reader->track_ended && (ok ? left(&track) == 0 : reader->ran_out);
    if (!is_cut)
        return ok;
    file->at = file->end;
    return missing <= END_OF_TRACK_BYTES ||
           fail(reader->problem, "the file is truncated in track %u of %u", reader->track + 1,
                reader->track_count);
}

/* The tracks of format 2 follow one another, each from the default tempo. Others run together. */
static bool read_track(reader_t *reader, bytes_t *file)
{
    if (reader->format != 2)
        reader->tick = 0;
    else if (!add_tempo(reader, reader->first_seconds_per_tick))
        return false;
    reader->running_status = 0;
    reader->track_ended = reader->ran_out = false;
    return read_events(reader, file) &&
           (keyboard_finish(&reader->keyboard, reader->tick, reader->score) ||
            fail(reader->problem, "out of memory"));
}

static bool read_division(reader_t *reader, unsigned division)
{
    if (division == 0)
        return fail(reader->problem, "the header is damaged: a beat has no ticks");
    if (division < 0x8000) {
        reader->ticks_per_beat = division;
        reader->first_seconds_per_tick = DEFAULT_TEMPO / 1e6 / division;
        return true;
    }
    unsigned frames = 256 - (division >> 8), ticks = division & 0xFF;
    if (ticks == 0 || (frames != 24 && frames != 25 && frames != 29 && frames != 30))
        return fail(reader->problem, "the header is damaged: SMPTE time of %u frames of %u ticks",
                    frames, ticks);
    reader->first_seconds_per_tick = 1 / ((frames == 29 ? 30000.0 / 1001 : frames) * ticks);
    return true;
}

static bool read_header(reader_t *reader, bytes_t *file)
{
    enum { FIELDS = 6, MAC_BINARY_HEADER = 128 };
    if (!has_tag(file, 0, "MThd") && has_tag(file, MAC_BINARY_HEADER, "MThd"))
        file->at += MAC_BINARY_HEADER;
    if (!has_tag(file, 0, "MThd"))
        return fail(reader->problem, "not a MIDI file: it does not start with \"MThd\"");
    if (left(file) < CHUNK_HEADER + FIELDS)
        return fail(reader->problem, "the file is truncated in its header");
    /* Its stated length may be wrong too, and find_track() skips whatever more it holds. */
    bytes_t header = {file->at + CHUNK_HEADER, file->at + CHUNK_HEADER + FIELDS};
    file->at = header.end;
    reader->format = big_endian(header.at, 2);
    reader->track_count = big_endian(header.at + 2, 2);
    if (reader->format > 2)
        return fail(reader->problem, "MIDI format %u is unknown: only 0, 1 and 2 exist",
                    reader->format);
    return read_division(reader, big_endian(header.at + 4, 2)) &&
           add_tempo(reader, reader->first_seconds_per_tick);
}

/* Skips other chunks, and padding. A second header starts another song. */
static bool find_track(bytes_t *file)
{
    while (left(file) >= CHUNK_HEADER && !has_tag(file, 0, "MThd")) {
        if (has_tag(file, 0, "MTrk"))
            return true;
        bytes_t body;
        bool is_named = true;
        for (int i = 0; i < 4; i++)
            is_named &= isalnum(file->at[i]) || (i > 0 && file->at[i] == ' ');
        if (!is_named || !take_chunk(file, false, &body))
            file->at++;
    }
    return false;
}

/* The header's count is often wrong, so every track is read. */
static bool read_tracks(reader_t *reader, bytes_t *file, problem_t *warning)
{
    for (; find_track(file); reader->track++) {
        size_t tempos = reader->tempo_count, controls = reader->score->controls.count;
        if (read_track(reader, file))
            continue;
        if (reader->track < reader->track_count)
            return false;
        reader->tempo_count = tempos;
        reader->score->controls.count = controls;
        explain(warning, "what follows the last track is left out: %.400s", reader->problem->text);
        return true;
    }
    if (reader->track == 0 && reader->track_count > 0)
        return fail(reader->problem, "the file is truncated before track 1 of %u",
                    reader->track_count);
    if (reader->track < reader->track_count)
        explain(warning,
                "it has %u of the %u tracks that its header counts, so it may be truncated",
                reader->track, reader->track_count);
    else if (reader->bad_keys > 0)
        explain(warning, "notes with a key over 127 are left out: %zu", reader->bad_keys);
    else if (reader->bad_tempos > 0)
        explain(warning, "tempos that are missing or zero are left out: %zu", reader->bad_tempos);
    return true;
}

/* Narrows a RIFF file to the MIDI file inside it. */
static bool unwrap(bytes_t *file, problem_t *problem)
{
    if (!has_tag(file, 0, "RIFF"))
        return true;
    if (!has_tag(file, 8, "RMID"))
        return fail(problem, "not a MIDI file: it is a RIFF file, but not of type RMID");
    file->at += 12;
    for (;;) {
        bytes_t body;
        /* The tracks say where the song ends, so this chunk's length is not needed. */
        if (has_tag(file, 0, "data") && left(file) >= CHUNK_HEADER + 4) {
            file->at += CHUNK_HEADER;
            return true;
        }
        if (!take_chunk(file, true, &body))
            return fail(problem, "the RIFF file is truncated: it has no whole data chunk");
    }
}

static int compare_tempos(const void *left_tempo, const void *right_tempo)
{
    const tempo_t *a = left_tempo, *b = right_tempo;
    if (a->tick != b->tick)
        return a->tick < b->tick ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static double seconds_under(const tempo_t *tempo, double tick)
{
    return tempo->seconds + (tick - tempo->tick) * tempo->seconds_per_tick;
}

static double seconds_at(const reader_t *reader, double tick)
{
    size_t low = 0, high = reader->tempo_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(reader->tempos[middle].tick <= tick ? &low : &high) = middle;
    }
    return seconds_under(&reader->tempos[low], tick);
}

static void convert_to_seconds(reader_t *reader)
{
    tempo_t *tempos = reader->tempos;
    qsort(tempos, reader->tempo_count, sizeof *tempos, compare_tempos);
    for (size_t i = 1; i < reader->tempo_count; i++)
        tempos[i].seconds = seconds_under(&tempos[i - 1], tempos[i].tick);
    for (size_t i = 0; i < reader->score->count; i++) {
        note_t *note = &reader->score->notes[i];
        note->start = seconds_at(reader, note->start);
        note->end = seconds_at(reader, note->end);
    }
    messages_t *controls = &reader->score->controls;
    for (size_t i = 0; i < controls->count; i++)
        controls->items[i].time = seconds_at(reader, controls->items[i].time);
}

bool midi_parse(const uint8_t *data, size_t size, score_t *score, problem_t *problem)
{
    if (size == 0)
        return fail(problem, "not a MIDI file: it is empty");
    if (size > MIDI_MAX_BYTES)
        return fail(problem, "the file is too large: the limit is %d MiB", MIDI_MAX_BYTES >> 20);
    bytes_t file = {data, data + size};
    problem_t cause = {""};
    reader_t reader = {.score = score, .problem = &cause};
    bool ok = unwrap(&file, &cause) && read_header(&reader, &file) &&
              read_tracks(&reader, &file, problem);
    if (ok) {
        convert_to_seconds(&reader);
        score_sort(score);
    } else {
        *problem = cause;
        score_free(score);
    }
    free(reader.tempos);
    keyboard_free(&reader.keyboard);
    return ok;
}

/* It reads one byte past the limit at most, which bounds pipes and devices too. */
bool midi_load(const char *path, score_t *score, problem_t *problem)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail(problem, "%s", strerror(errno));
    uint8_t *data = malloc(MIDI_MAX_BYTES + 1);
    size_t size = data ? fread(data, 1, MIDI_MAX_BYTES + 1, file) : 0;
    bool ok = !data || ferror(file) ? fail(problem, "%s", strerror(errno))
                                    : midi_parse(data, size, score, problem);
    free(data);
    fclose(file);
    return ok;
}
