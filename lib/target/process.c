#include "target/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "target/copy.h"
#include "target/mappings.h"

#define PROC_PATH_SIZE 64

struct tracee {
	pid_t tid;
	int signal; /* that it was about to receive, and must still */
};

struct process {
	struct pv_target target;
	pid_t pid;
	int memory;
	PV_VEC(struct tracee) tracees;
	PV_VEC(struct pv_thread) threads;
	pv_mapping_vec mappings;
	pv_image_vec images;
	PV_VEC(int) files; /* one for each image, or -1 */
	pv_copy_vec copy;  /* of all that can change: its own memory, and its images' data */
};

/* What is neither copied nor an image's code, such as a mapped file, is read as it now stands. */
static bool read_piece(struct process *process, pv_addr address, void *buffer, size_t *size)
{
	const uint8_t *copied = pv_copy_find(&process->copy, address, size);
	if (copied)
		return memcpy(buffer, copied, *size);
	*size = PV_MIN(*size, PV_PAGE_SIZE - address % PV_PAGE_SIZE);
	const struct pv_mapping *mapping = pv_mappings_find(&process->mappings, address);
	if (process->tracees.count)
		return pv_read_whole(process->memory, address, buffer, *size);
	for (size_t i = 0; mapping && i < process->files.count; i++)
		if (!strcmp(process->images.items[i].name, mapping->name) &&
		    pv_read_whole(process->files.items[i],
				  mapping->offset + (address - mapping->start), buffer, *size))
			return true;
	return mapping && pv_read_whole(process->memory, address, buffer, *size);
}

static struct pv_error *process_read(struct pv_target *target, pv_addr address, void *buffer,
				     size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		piece = size - done;
		if (!read_piece((struct process *)target, address + done, (char *)buffer + done,
				&piece))
			return pv_error_fault(address + done);
	}
	return NULL;
}

static const uint64_t *process_borrow(struct pv_target *target, pv_addr address, size_t size)
{
	size_t whole = size;
	const uint8_t *copied = pv_copy_find(&((struct process *)target)->copy, address, &whole);
	return whole == size ? (const uint64_t *)copied : NULL;
}

static struct pv_error *process_threads(struct pv_target *target, const struct pv_thread **threads,
					size_t *count)
{
	struct process *process = (struct process *)target;
	*threads = process->threads.items;
	*count = process->threads.count;
	return NULL;
}

static struct pv_error *process_images(struct pv_target *target, const struct pv_image **images,
				       size_t *count)
{
	struct process *process = (struct process *)target;
	*images = process->images.items;
	*count = process->images.count;
	return NULL;
}

void pv_process_resume(struct pv_target *target)
{
	struct process *process = (struct process *)target;
	pv_vec_each(tracee, &process->tracees)
		ptrace(PTRACE_DETACH, tracee->tid, NULL, (void *)(long)tracee->signal);
	pv_vec_deinit(&process->tracees);
}

static void forget(struct process *process)
{
	pv_process_resume(&process->target);
	if (process->memory >= 0)
		close(process->memory);
	process->memory = -1;
	pv_vec_each(file, &process->files)
		if (*file >= 0)
			close(*file);
	pv_vec_deinit(&process->files);
	pv_vec_deinit(&process->threads);
	pv_images_deinit(&process->images);
	pv_mappings_deinit(&process->mappings);
	pv_copy_deinit(&process->copy);
}

static void process_destroy(struct pv_target *target)
{
	forget((struct process *)target);
	free(target);
}

static const char *proc_path(char path[PROC_PATH_SIZE], pid_t tid, const char *file)
{
	snprintf(path, PROC_PATH_SIZE, "/proc/%d/%s", tid, file);
	return path;
}

static struct pv_error *no_process(pid_t pid)
{
	return pv_error(PV_ERR_NO_TARGET, "No process %d is running. Find its number with `ps`.",
			pid);
}

/* Gives NULL if the thread has only exited. */
static struct pv_error *explain_refusal(pid_t pid, pid_t tid)
{
	char path[PROC_PATH_SIZE], line[256];
	FILE *status = fopen(proc_path(path, tid, "status"), "re");
	bool exited = !status;
	long tracer = 0;
	while (status && fgets(line, sizeof(line), status)) {
		exited |= !strncmp(line, "State:\tZ", 8) || !strncmp(line, "State:\tX", 8);
		if (!strncmp(line, "TracerPid:", 10))
			tracer = strtol(line + 10, NULL, 10);
	}
	if (status)
		fclose(status);
	if (exited)
		return NULL;
	if (tracer)
		return pv_error(
			PV_ERR_SYSTEM,
			"Process %d is already being traced, by process %ld. If that is GDB, "
			"load provenance.gdb and ask there.",
			pid, tracer);
	return pv_error(PV_ERR_SYSTEM,
			"You may not trace process %d. Run this with sudo, or, if the process is "
			"yours, set the sysctl kernel.yama.ptrace_scope to 0.",
			pid);
}

/* A thread that exits meanwhile is left out. */
static struct pv_error *stop_thread(struct process *process, pid_t tid)
{
	if (!pv_vec_reserve(&process->tracees, process->tracees.count + 1))
		return pv_error_no_memory();
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
		return errno == ESRCH ? NULL : explain_refusal(process->pid, tid);
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	int status;
	if (TEMP_FAILURE_RETRY(waitpid(tid, &status, __WALL)) < 0 || !WIFSTOPPED(status))
		return NULL;
	int signal = status >> 16 ? 0 : WSTOPSIG(status);
	(void)pv_vec_push(&process->tracees, (struct tracee){tid, signal});

	struct user_regs_struct regs;
	struct pv_thread thread = {.id = tid};
	if (ptrace(PTRACE_GETREGS, tid, NULL, &regs))
		return pv_error_errno("Cannot read the registers of thread %d", tid);
	pv_regs_from_kernel(&thread.regs, &regs);
	return pv_vec_push(&process->threads, thread) ? NULL : pv_error_no_memory();
}

static bool is_stopped(const struct process *process, pid_t tid)
{
	pv_vec_each(tracee, &process->tracees)
		if (tracee->tid == tid)
			return true;
	return false;
}

static struct pv_error *stop_listed_threads(struct process *process)
{
	char path[PROC_PATH_SIZE];
	DIR *tasks = opendir(proc_path(path, process->pid, "task"));
	if (!tasks)
		return no_process(process->pid);
	struct pv_error *error = NULL;
	for (const struct dirent *task; !error && (task = readdir(tasks));) {
		pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
		if (tid > 0 && !is_stopped(process, tid))
			error = stop_thread(process, tid);
	}
	closedir(tasks);
	return error;
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool add_mapping(struct process *process, char *line)
{
	char *name = strchr(line, '/'), *at;
	pv_addr start = strtoull(line, &at, 16);
	pv_addr end = strtoull(at + 1, &at, 16);
	bool is_data = at[1] == 'r' && at[3] != 'x' && at[4] == 'p' && !strstr(at, "[v");
	if (is_data &&
	    !pv_vec_push(&process->copy, (struct pv_copied_range){start, end - start, !name, NULL}))
		return false;
	if (!name)
		return true;
	name[strcspn(name, "\n")] = '\0';
	uint64_t offset = strtoull(at + strlen(" rwxp"), NULL, 16);
	return pv_mappings_add(&process->mappings, start, end, offset, pv_unescape_map_name(name));
}

static struct pv_error *read_mappings(struct process *process, pid_t tid)
{
	char path[PROC_PATH_SIZE], *line = NULL;
	FILE *maps = fopen(proc_path(path, tid, "maps"), "re");
	if (!maps)
		return pv_error_errno("Cannot read %s", path);
	size_t capacity = 0;
	bool ok = true;
	while (ok && getline(&line, &capacity, maps) > 0)
		ok = add_mapping(process, line);
	free(line);
	fclose(maps);
	return ok ? NULL : pv_error_no_memory();
}

/* Through /proc, since the file may have been replaced, or be in a container. */
static char *image_path(pid_t tid, const struct pv_mapping *mapping, bool is_program)
{
	if (is_program)
		return pv_format("/proc/%d/exe", tid);
	if (mapping->deleted)
		return pv_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
				 mapping->end);
	return pv_format("/proc/%d/root%s", tid, mapping->name);
}

static struct pv_error *find_images(struct process *process, pid_t tid)
{
	char path[PROC_PATH_SIZE], exe[PATH_MAX] = "";
	if (readlink(proc_path(path, tid, "exe"), exe, sizeof(exe) - 1) < 0)
		return pv_error_errno("Cannot read %s", path);
	pv_vec_each(mapping, &process->mappings) {
		size_t length = strlen(mapping->name);
		bool is_program = !strncmp(exe, mapping->name, length) &&
				  !strcmp(exe + length, mapping->deleted ? " (deleted)" : "");
		if (pv_mapping_starts_image(&process->mappings, mapping) &&
		    !pv_images_add(&process->images, mapping, image_path(tid, mapping, is_program),
				   is_program))
			return pv_error_no_memory();
	}
	return NULL;
}

struct pv_error *pv_process_stop(struct pv_target *target)
{
	struct process *process = (struct process *)target;
	forget(process);
	target->epoch++;
	/* A thread may start another before it stops, so go round until none is new. */
	size_t before;
	do {
		before = process->threads.count;
		PV_TRY(stop_listed_threads(process));
	} while (process->threads.count > before);
	if (!process->threads.count)
		return no_process(process->pid);

	/* The main thread may have exited, and its files in /proc are then empty. */
	pid_t tid = (pid_t)process->threads.items[0].id;
	char path[PROC_PATH_SIZE];
	process->memory = open(proc_path(path, tid, "mem"), O_RDONLY | O_CLOEXEC);
	if (process->memory < 0)
		return pv_error_errno("Cannot read %s", path);
	PV_TRY(read_mappings(process, tid));
	return find_images(process, tid);
}

static bool is_in_image(const struct process *process, pv_addr address)
{
	const struct pv_mapping *mapping = pv_mappings_find(&process->mappings, address);
	pv_vec_each(image, &process->images)
		if (mapping && !strcmp(image->name, mapping->name))
			return true;
	return false;
}

/* The files are opened now, since their names under /proc go when the process does. */
static struct pv_error *copy_all(struct process *process, struct pv_progress *progress)
{
	char path[PROC_PATH_SIZE];
	size_t kept = 0;
	pv_vec_each(range, &process->copy)
		if (range->is_anonymous || is_in_image(process, range->address))
			process->copy.items[kept++] = *range;
	process->copy.count = kept;
	if (!pv_vec_reserve(&process->files, process->images.count))
		return pv_error_no_memory();
	pv_vec_each(image, &process->images)
		(void)pv_vec_push(&process->files,
				  open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
	int pagemap = open(proc_path(path, (pid_t)process->threads.items[0].id, "pagemap"),
			   O_RDONLY | O_CLOEXEC);
	struct pv_error *error = pv_copy_take(&process->copy, process->memory, pagemap, progress);
	if (pagemap >= 0)
		close(pagemap);
	return error;
}

struct pv_error *pv_process_copy(struct pv_target *target, struct pv_progress *progress)
{
	struct pv_error *error = copy_all((struct process *)target, progress);
	if (error)
		forget((struct process *)target);
	pv_process_resume(target);
	return error;
}

struct pv_error *pv_process_open(pid_t pid, struct pv_target **target)
{
	static const struct pv_target_ops ops = {process_read, process_threads, process_images,
						 process_destroy, process_borrow};
	struct process *process = malloc(sizeof(*process));
	if (!process)
		return pv_error_no_memory();
	*process = (struct process){.target.ops = &ops, .pid = pid, .memory = -1};
	*target = &process->target;
	/* Stopping it gives the better reason for a failure. */
	if (pv_succeeded(read_mappings(process, pid)))
		pv_error_free(find_images(process, pid));
	return NULL;
}
