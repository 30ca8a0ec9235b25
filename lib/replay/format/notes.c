#include "replay/format/notes.h"

#include <string.h>

enum note_tag {
	NOTE_START = 1,
	NOTE_CPU = 2,
	NOTE_CPUID_USE = 3,
	NOTE_FILE = 4,
	NOTE_EXEC = 5,
	NOTE_ENDING = 6,
	NOTE_COMMAND = PV_FIRST_OPTIONAL_TAG,
	NOTE_CPU_TIME,
	NOTE_CHILD
};

static void put_note(struct pv_text *out, enum note_tag tag, struct pv_text *body)
{
	pv_put_record(out, tag, body);
	pv_text_deinit(body);
}

void pv_note_start(struct pv_text *out, const struct pv_start_note *start)
{
	struct pv_text body = {0};
	pv_put_number(&body, start->pid);
	pv_put_number(&body, start->wall_clock_ns);
	put_note(out, NOTE_START, &body);
}

static void get_start(struct pv_cursor *in, struct pv_start_note *start)
{
	start->pid = (int32_t)pv_get_at_most(in, INT32_MAX);
	start->wall_clock_ns = pv_get_number(in);
}

void pv_note_command(struct pv_text *out, char *const *argv)
{
	struct pv_text body = {0};
	size_t count = 0;
	while (argv[count])
		count++;
	pv_put_number(&body, count);
	for (size_t i = 0; i < count; i++)
		pv_put_string(&body, argv[i]);
	put_note(out, NOTE_COMMAND, &body);
}

static struct pv_error *get_command(struct pv_cursor *in, struct pv_notes *notes)
{
	for (uint64_t count = pv_get_at_most(in, in->left); count; count--)
		if (!pv_vec_push(&notes->command, pv_get_string(in)))
			return pv_error_no_memory();
	return NULL;
}

void pv_note_cpu(struct pv_text *out, const struct pv_cpu *cpu)
{
	struct pv_text body = {0};
	pv_put_number(&body, cpu->number);
	pv_put_number(&body, cpu->xcr0);
	pv_put_number(&body, cpu->leaf_count);
	for (size_t i = 0; i < cpu->leaf_count; i++) {
		pv_put_number(&body, cpu->leaves[i].leaf);
		pv_put_number(&body, cpu->leaves[i].subleaf);
		for (int word = PV_EAX; word <= PV_EDX; word++)
			pv_put_number(&body, cpu->leaves[i].words[word]);
	}
	put_note(out, NOTE_CPU, &body);
}

static void get_cpu(struct pv_cursor *in, struct pv_cpu *cpu)
{
	cpu->number = pv_get_at_most(in, INT32_MAX);
	cpu->xcr0 = pv_get_number(in);
	cpu->leaf_count = pv_get_at_most(in, PV_COUNT(cpu->leaves));
	for (size_t i = 0; i < cpu->leaf_count; i++) {
		cpu->leaves[i].leaf = pv_get_at_most(in, UINT32_MAX);
		cpu->leaves[i].subleaf = pv_get_at_most(in, UINT32_MAX);
		for (int word = PV_EAX; word <= PV_EDX; word++)
			cpu->leaves[i].words[word] = pv_get_at_most(in, UINT32_MAX);
	}
}

void pv_note_cpuid_use(struct pv_text *out, enum pv_cpuid_use use)
{
	struct pv_text body = {0};
	pv_put_number(&body, use);
	put_note(out, NOTE_CPUID_USE, &body);
}

void pv_note_file(struct pv_text *out, const struct pv_file_note *file)
{
	struct pv_text body = {0};
	pv_put_string(&body, file->name);
	pv_put_string(&body, file->copy);
	pv_put_number(&body, file->size);
	pv_put_fixed(&body, file->checksum, 8);
	put_note(out, NOTE_FILE, &body);
}

static struct pv_error *get_file(struct pv_cursor *in, struct pv_notes *notes)
{
	struct pv_file_note file;
	file.name = pv_get_string(in);
	file.copy = pv_get_string(in);
	file.size = pv_get_number(in);
	file.checksum = pv_get_fixed(in, 8);
	/* A recording may not name a copy outside itself. */
	pv_cursor_require(in, file.name[0] == '/' && !strchr(file.copy, '/'));
	return pv_vec_push(&notes->files, file) ? NULL : pv_error_no_memory();
}

void pv_note_exec(struct pv_text *out, const struct pv_exec_note *exec)
{
	struct pv_text body = {0};
	pv_put_number(&body, exec->event);
	pv_put_number(&body, exec->program);
	pv_put_bytes(&body, exec->auxv, exec->auxv_size);
	put_note(out, NOTE_EXEC, &body);
}

static struct pv_error *get_exec(struct pv_cursor *in, struct pv_notes *notes)
{
	struct pv_exec_note exec;
	exec.event = pv_get_number(in);
	exec.program = pv_get_at_most(in, UINT32_MAX);
	struct pv_cursor auxv = pv_get_bytes(in);
	exec.auxv = auxv.next;
	exec.auxv_size = auxv.left;
	pv_cursor_require(in, exec.program < notes->files.count && exec.auxv_size % 16 == 0);
	return pv_vec_push(&notes->execs, exec) ? NULL : pv_error_no_memory();
}

void pv_note_ending(struct pv_text *out, const struct pv_ending_note *ending)
{
	struct pv_text body = {0};
	pv_put_number(&body, ending->ending);
	pv_put_number(&body, ending->status);
	pv_put_string(&body, ending->why_cut_short ? ending->why_cut_short : "");
	put_note(out, NOTE_ENDING, &body);
}

static void get_ending(struct pv_cursor *in, struct pv_ending_note *ending)
{
	ending->ending = pv_get_at_most(in, PV_ENDING_SIGNAL);
	ending->status = (int)pv_get_at_most(in, UINT8_MAX);
	const char *why = pv_get_string(in);
	ending->why_cut_short = why[0] ? why : NULL;
}

void pv_note_cpu_time(struct pv_text *out, uint64_t user_ns, uint64_t system_ns)
{
	struct pv_text body = {0};
	pv_put_number(&body, user_ns);
	pv_put_number(&body, system_ns);
	put_note(out, NOTE_CPU_TIME, &body);
}

void pv_note_child(struct pv_text *out, const struct pv_child_run *child)
{
	struct pv_text body = {0};
	pv_put_string(&body, child->path);
	pv_put_string(&body, child->command);
	pv_put_string(&body, child->language ? child->language : "");
	put_note(out, NOTE_CHILD, &body);
}

static struct pv_error *get_child(struct pv_cursor *in, struct pv_notes *notes)
{
	struct pv_child_run child;
	child.path = pv_get_string(in);
	child.command = pv_get_string(in);
	const char *language = pv_get_string(in);
	child.language = language[0] ? language : NULL;
	return pv_vec_push(&notes->children, child) ? NULL : pv_error_no_memory();
}

char *pv_child_advice(const struct pv_child_run *child)
{
	const char *slash = strrchr(child->path, '/');
	struct pv_text advice = {0};
	pv_text_printf(&advice, "The %s%sprogram ", child->language ? child->language : "",
		       child->language ? " " : "");
	pv_text_shell_word(&advice, slash ? slash + 1 : child->path);
	pv_text_printf(&advice,
		       " ran in a child process, so it is not in the recording. If that is the one "
		       "you want, record it directly: provenance record -- %s",
		       child->command);
	return pv_text_take(&advice);
}

void pv_notes_deinit(struct pv_notes *notes)
{
	pv_vec_deinit(&notes->children);
	pv_vec_deinit(&notes->command);
	pv_vec_deinit(&notes->files);
	pv_vec_deinit(&notes->execs);
}

static struct pv_error *get_note(uint64_t tag, struct pv_cursor *in, struct pv_notes *notes)
{
	switch (tag) {
	case NOTE_START:
		get_start(in, &notes->start);
		return NULL;
	case NOTE_CPU:
		get_cpu(in, &notes->cpu);
		return NULL;
	case NOTE_CPUID_USE:
		notes->cpuid_use = pv_get_at_most(in, PV_CPUID_NATIVE);
		return NULL;
	case NOTE_FILE:
		return get_file(in, notes);
	case NOTE_EXEC:
		return get_exec(in, notes);
	case NOTE_ENDING:
		get_ending(in, &notes->ending);
		return NULL;
	case NOTE_COMMAND:
		return get_command(in, notes);
	case NOTE_CHILD:
		return get_child(in, notes);
	case NOTE_CPU_TIME:
		notes->user_ns = pv_get_number(in);
		notes->system_ns = pv_get_number(in);
		return NULL;
	default:
		return pv_unknown_tag("a note", tag);
	}
}

struct pv_error *pv_notes_decode(struct pv_cursor contents, struct pv_notes *notes)
{
	uint64_t tag;
	struct pv_cursor body;
	while (pv_get_record(&contents, &tag, &body)) {
		PV_TRY(get_note(tag, &body, notes));
		pv_cursor_require(&contents, !body.failed);
	}
	return contents.failed ? pv_error_damaged("a note is malformed") : NULL;
}
