#include "replay/format/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay/format/chunk.h"
#include "replay/format/copies.h"
#include "replay/format/events.h"

/* Reverse execution goes to and fro among neighbouring chunks. */
#define CACHED_CHUNKS 4

struct decoded_chunk {
	const struct pv_chunk *chunk; /* or NULL, if this holds nothing */
	uint8_t *contents, *xstates;
	struct pv_event_list list;
};

struct pv_recording {
	char *directory;
	int log;
	struct pv_recording_info info;
	struct pv_notes notes;
	PV_VEC(uint8_t *) note_contents;
	PV_VEC(struct pv_mapped_file) files;
	PV_VEC(struct pv_chunk) chunks; /* of events */
	struct decoded_chunk cache[CACHED_CHUNKS];
	struct pv_event end;
	struct pv_cpu here;
};

static struct pv_error *open_log(struct pv_recording *recording, const char *directory)
{
	recording->directory = realpath(directory, NULL);
	if (recording->directory) {
		char *path = pv_format("%s/" PV_LOG_NAME, recording->directory);
		if (!path)
			return pv_error_no_memory();
		recording->log = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		free(path);
	}
	if (recording->log >= 0)
		return pv_log_read_header(recording->log, directory, &recording->info.version);
	if (errno != ENOENT && errno != ENOTDIR)
		return pv_error_errno("Cannot open the recording %s", directory);
	return pv_error(PV_ERR_NO_RECORDING,
			"%s is not a recording: %s. Make one with `provenance record -o DIR -- "
			"PROGRAM`.",
			directory,
			recording->directory ? "it holds no `" PV_LOG_NAME "`"
					     : "it does not exist");
}

static struct pv_error *add_notes(struct pv_recording *recording, const struct pv_chunk *chunk)
{
	uint8_t *contents;
	PV_TRY(pv_chunk_read(recording->log, chunk, &contents));
	if (!pv_vec_push(&recording->note_contents, contents)) {
		free(contents);
		return pv_error_no_memory();
	}
	return pv_notes_decode((struct pv_cursor){contents, chunk->size, false}, &recording->notes);
}

static struct pv_error *add_chunk(struct pv_recording *recording, const struct pv_chunk *chunk)
{
	if (chunk->first_event != recording->info.last_event)
		return pv_error_damaged("a chunk is missing or out of order");
	if (chunk->type == PV_CHUNK_NOTES)
		return add_notes(recording, chunk);
	if (chunk->type != PV_CHUNK_EVENTS)
		return pv_unknown_tag("a chunk", chunk->type);
	if (!chunk->event_count)
		return pv_error_damaged("a chunk of events is empty");
	recording->info.last_event += chunk->event_count;
	return pv_vec_push(&recording->chunks, *chunk) ? NULL : pv_error_no_memory();
}

/* Stops quietly at a chunk that was only partly written. */
static struct pv_error *scan_chunks(struct pv_recording *recording)
{
	struct stat status;
	if (fstat(recording->log, &status) != 0)
		return pv_error_errno("Cannot read the recording %s", recording->directory);
	uint64_t size = status.st_size;
	for (uint64_t offset = PV_LOG_HEADER_SIZE; offset + PV_CHUNK_HEADER_SIZE <= size;) {
		struct pv_chunk chunk;
		PV_TRY(pv_chunk_read_header(recording->log, offset, &chunk));
		offset = chunk.offset + chunk.packed_size;
		if (offset <= size)
			PV_TRY(add_chunk(recording, &chunk));
	}
	return NULL;
}

static struct pv_error *check_files(struct pv_recording *recording)
{
	pv_vec_each(note, &recording->notes.files) {
		char *path =
			pv_format("%s/" PV_COPIES_NAME "/%s", recording->directory, note->copy);
		struct pv_mapped_file file = {note->name, path, note->size};
		if (!path || !pv_vec_push(&recording->files, file)) {
			free(path);
			return pv_error_no_memory();
		}
		PV_TRY(pv_copy_verify(path, note));
	}
	recording->info.files = recording->files.items;
	recording->info.file_count = recording->files.count;
	return NULL;
}

static void describe_ending(struct pv_recording_info *info, const struct pv_ending_note *ending)
{
	info->ending = ending->ending;
	info->status = ending->status;
	if (info->ending != PV_ENDING_CUT_SHORT)
		return;
	info->why_cut_short = ending->why_cut_short;
	if (!info->why_cut_short)
		info->why_cut_short = "Its log has no ending: the recorder was killed or is still "
				      "running, the disk filled up, or the file was truncated.";
}

static struct pv_error *describe(struct pv_recording *recording)
{
	const struct pv_notes *notes = &recording->notes;
	struct pv_recording_info *info = &recording->info;
	const struct pv_exec_note *exec = NULL;
	pv_vec_each(candidate, &notes->execs)
		if (candidate->event < info->last_event)
			exec = candidate;
	if (!exec)
		return pv_error_damaged("its log is truncated before the first event");
	if (!notes->start.pid)
		return pv_error_damaged("its log names no process");
	info->pid = notes->start.pid;
	info->first_event = exec->event;
	info->program = exec->program;
	info->auxv = exec->auxv;
	info->auxv_size = exec->auxv_size;
	info->cpuid_trapped = notes->cpuid_use == PV_CPUID_TRAPPED;
	info->required_cpu = notes->cpuid_use == PV_CPUID_NATIVE ? (int)notes->cpu.number : -1;
	info->wall_clock_ns = notes->start.wall_clock_ns;
	info->command = notes->command.items;
	info->command_count = notes->command.count;
	info->children = notes->children.items;
	info->child_count = notes->children.count;
	info->user_ns = notes->user_ns;
	info->system_ns = notes->system_ns;
	describe_ending(info, &notes->ending);
	return NULL;
}

static struct pv_error *make_end(struct pv_recording *recording)
{
	const struct pv_event *last;
	PV_TRY(pv_recording_event(recording, recording->info.last_event - 1, &last));
	recording->end = (struct pv_event){.kind = PV_EVENT_END,
					   .thread = last->thread,
					   .time_ns = last->time_ns,
					   .regs = last->regs};
	return NULL;
}

static struct pv_error *load(struct pv_recording *recording, const char *directory)
{
	pv_cpu_describe(&recording->here);
	PV_TRY(open_log(recording, directory));
	PV_TRY(scan_chunks(recording));
	PV_TRY(describe(recording));
	PV_TRY(check_files(recording));
	return make_end(recording);
}

struct pv_error *pv_recording_open(const char *directory, struct pv_recording **result)
{
	struct pv_recording *recording = calloc(1, sizeof(*recording));
	if (!recording)
		return pv_error_no_memory();
	recording->log = -1;
	struct pv_error *error = load(recording, directory);
	if (error)
		pv_recording_close(recording);
	else
		*result = recording;
	return error;
}

static void forget(struct decoded_chunk *decoded)
{
	free(decoded->contents);
	free(decoded->xstates);
	pv_event_list_deinit(&decoded->list);
	*decoded = (struct decoded_chunk){0};
}

void pv_recording_close(struct pv_recording *recording)
{
	if (!recording)
		return;
	for (size_t i = 0; i < CACHED_CHUNKS; i++)
		forget(&recording->cache[i]);
	pv_vec_each(file, &recording->files)
		free((char *)file->path);
	pv_vec_each(contents, &recording->note_contents)
		free(*contents);
	pv_vec_deinit(&recording->files);
	pv_vec_deinit(&recording->note_contents);
	pv_vec_deinit(&recording->chunks);
	pv_notes_deinit(&recording->notes);
	if (recording->log >= 0)
		close(recording->log);
	free(recording->directory);
	free(recording);
}

const struct pv_recording_info *pv_recording_info(const struct pv_recording *recording)
{
	return &recording->info;
}

struct pv_error *pv_recording_check_cpu(const struct pv_recording *recording)
{
	const struct pv_notes *notes = &recording->notes;
	if (notes->cpuid_use == PV_CPUID_UNUSED)
		return NULL;
	if (notes->cpuid_use == PV_CPUID_NATIVE)
		PV_TRY(pv_cpu_check_model(&notes->cpu, &recording->here));
	return pv_cpu_check_features(&notes->cpu, &recording->here);
}

static struct pv_error *convert_xstates(const struct pv_recording *recording,
					struct decoded_chunk *decoded)
{
	size_t count = 0, size = pv_cpu_xstate_size(&recording->here);
	pv_vec_each(effect, &decoded->list.effects)
		count += effect->kind == PV_EFFECT_XSTATE;
	uint8_t *next = decoded->xstates = malloc(count * size + 1);
	if (!next)
		return pv_error_no_memory();
	pv_vec_each(effect, &decoded->list.effects) {
		if (effect->kind != PV_EFFECT_XSTATE)
			continue;
		pv_cpu_convert_xstate(&recording->notes.cpu, effect->bytes, effect->size,
				      &recording->here, next);
		effect->bytes = next;
		effect->size = size;
		next += size;
	}
	return NULL;
}

static struct pv_error *decode(const struct pv_recording *recording, const struct pv_chunk *chunk,
			       struct decoded_chunk *decoded)
{
	forget(decoded);
	PV_TRY(pv_chunk_read(recording->log, chunk, &decoded->contents));
	PV_TRY(pv_events_decode((struct pv_cursor){decoded->contents, chunk->size, false},
				recording->files.count, &decoded->list));
	if (decoded->list.events.count != chunk->event_count)
		return pv_error_damaged("a chunk does not hold the events that its header gives");
	PV_TRY(convert_xstates(recording, decoded));
	decoded->chunk = chunk;
	return NULL;
}

static int compare_event_to_chunk(const void *key, const void *item)
{
	uint64_t number = *(const uint64_t *)key;
	const struct pv_chunk *chunk = item;
	return number < chunk->first_event ? -1 : number - chunk->first_event >= chunk->event_count;
}

struct pv_error *pv_recording_event(struct pv_recording *recording, uint64_t number,
				    const struct pv_event **event)
{
	*event = &recording->end;
	if (number == recording->info.last_event)
		return NULL;
	const struct pv_chunk *chunk =
		bsearch(&number, recording->chunks.items, recording->chunks.count, sizeof(*chunk),
			compare_event_to_chunk);
	if (!chunk)
		return pv_error(PV_ERR_NO_MOMENT,
				"There is no event %" PRIu64 ": the recording ends at %" PRIu64 ".",
				number, recording->info.last_event);
	struct decoded_chunk *decoded =
		&recording->cache[(chunk - recording->chunks.items) % CACHED_CHUNKS];
	if (decoded->chunk != chunk)
		PV_TRY(decode(recording, chunk, decoded));
	*event = &decoded->list.events.items[number - chunk->first_event];
	return NULL;
}
