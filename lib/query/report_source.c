/*
 * The lines around a place. No file is known to be the one that was compiled, so an excerpt says
 * if it was found elsewhere than the program names, or has been written to since.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "query/report.h"
#include "replay/play/replay.h"

#define CONTEXT 4
#define MOST_LINES 24
#define MOST_BYTES (16 << 20)
#define TAB_WIDTH 8
#define SECOND_NS 1000000000

struct file {
	struct pv_text text;
	int64_t changed_ns;
	bool is_guess;
};

static int64_t changed_at(const struct stat *status)
{
	return (int64_t)status->st_mtim.tv_sec * SECOND_NS + status->st_mtim.tv_nsec;
}

/* The program names the file, so it may be a device, a pipe, huge, or no text at all. */
static bool read_file(const char *folder, const char *name, struct file *file)
{
	struct stat status;
	char *path = folder ? pv_format("%s/%s", folder, name) : strdup(name);
	bool is_fit = path && !stat(path, &status) && S_ISREG(status.st_mode) &&
		      status.st_size > 0 && status.st_size <= MOST_BYTES;
	int fd = is_fit ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	free(path);
	if (fd < 0)
		return false;
	size_t size = (size_t)status.st_size;
	char *bytes = calloc(size + 1, 1);
	is_fit = bytes && pv_read_whole(fd, 0, bytes, size) && strlen(bytes) == size;
	close(fd);
	if (!is_fit) {
		free(bytes);
		return false;
	}
	file->text = (struct pv_text){.data = bytes, .length = size, .capacity = size + 1};
	file->changed_ns = changed_at(&status);
	return true;
}

/* Tries the name, and then ever shorter ends of it. Many folders may have a file of one base name.
 */
static bool read_under(const char *folder, const char *name, struct file *file)
{
	for (const char *end = name; end; end = strchr(end, '/')) {
		end += strspn(end, "/");
		if (read_file(folder, end, file)) {
			file->is_guess = end != name && !strchr(end, '/');
			return true;
		}
	}
	return false;
}

static bool find_file(const struct pv_request *request, const char *directory, const char *name,
		      struct file *file)
{
	const char *folder;
	for (size_t i = 0; (folder = pv_request_nth_option(request, "source", i)); i++)
		if (read_under(folder, name, file))
			return true;
	if (*name == '/')
		return read_file(NULL, name, file);
	if (directory && *directory == '/' && read_file(directory, name, file))
		return true;
	file->is_guess = true;
	return read_file(NULL, name, file);
}

/*
 * A time by which the source had been read, or -1. Code that DWARF describes was compiled before
 * its file was written. Other code may have been read as the program ran.
 */
static int64_t read_by(struct pv_session *session, const struct pv_image *image)
{
	struct pv_timeline *timeline;
	struct stat status;
	int64_t ns = INT64_MAX;
	if (pv_session_has_moments(session) &&
	    pv_succeeded(pv_session_timeline(session, &timeline)))
		ns = (int64_t)pv_replay_info(timeline)->wall_clock_ns;
	const char *paths[] = {image ? image->path : NULL, image ? image->name : NULL};
	for (size_t i = 0; i < PV_COUNT(paths); i++)
		if (paths[i] && !stat(paths[i], &status))
			ns = PV_MIN(ns, changed_at(&status));
	return ns == INT64_MAX ? -1 : ns;
}

static json_t *line_json(const char *line, size_t length)
{
	struct pv_text text = {0};
	length -= length && line[length - 1] == '\r';
	for (size_t i = 0; i < length; i++) {
		if (line[i] == '\t')
			pv_text_printf(&text, "%*s", (int)(TAB_WIDTH - text.length % TAB_WIDTH),
				       "");
		else
			pv_text_append(&text, &line[i], 1);
	}
	json_t *string = text.failed ? NULL : pv_report_string(text.data ? text.data : "");
	pv_text_deinit(&text);
	return string;
}

static json_t *lines_from(const char *text, uint64_t first, uint64_t last)
{
	json_t *lines = json_array();
	for (uint64_t number = 1; *text && number <= last; number++) {
		size_t length = strcspn(text, "\n");
		if (number >= first)
			pv_json_extend(&lines, line_json(text, length));
		text += length + (text[length] == '\n');
	}
	return lines;
}

PV_PRINTF(1, 2) static json_t *missing(const char *format, ...)
{
	struct pv_text text = {0};
	va_list args;
	va_start(args, format);
	pv_text_vprintf(&text, format, args);
	va_end(args);
	json_t *why = text.failed ? NULL : pv_report_sentence(text.data);
	pv_text_deinit(&text);
	return json_pack("{so}", "missing", why);
}

static json_t *excerpt(const struct pv_place *place, const struct file *file, int64_t read_ns)
{
	uint64_t first = place->line > CONTEXT ? place->line - CONTEXT : 1;
	uint64_t last_line = PV_MAX(place->line, place->last_line);
	json_t *lines = lines_from(file->text.data, first,
				   PV_MIN(last_line + CONTEXT, first + MOST_LINES - 1));
	if (lines && first + json_array_size(lines) <= place->line) {
		json_decref(lines);
		return missing(
			"The %s that was found has no line %u, so it is not the one that the "
			"program was made from. Name that one's folder with --source DIR.",
			place->file, place->line);
	}
	return json_pack("{so so so so so sb so}", "file", pv_report_string(place->file), "first",
			 pv_json_count(first), "line", pv_json_count(place->line), "last_line",
			 pv_json_count(last_line), "lines", lines, "guessed", file->is_guess,
			 "newer",
			 read_ns < 0 ? json_null() : json_boolean(file->changed_ns > read_ns));
}

/* An interpreted place may have the interpreter's pc, whose DWARF is about another language. */
static bool is_same_language(const char *file, const char *other)
{
	const char *ending = strrchr(file, '.'), *others = other ? strrchr(other, '.') : NULL;
	return ending && others && !strcmp(ending, others);
}

json_t *pv_report_source(struct pv_report *report, const struct pv_place *place)
{
	struct pv_symbols *symbols;
	struct pv_source source = {0};
	const struct pv_image *image = NULL;
	struct file file = {0};
	if (!place->file || !place->line)
		return missing("The program has no line number for this code.");
	if (pv_request_option(report->request, "no-source"))
		return missing("The source is left out, by --no-source.");
	if (pv_succeeded(pv_session_symbols(report->session, &symbols)) &&
	    pv_symbols_source(symbols, place->pc, &source) &&
	    (is_same_language(place->file, source.file) ||
	     is_same_language(place->file, source.unit)))
		pv_symbols_segment(symbols, place->pc, &image);
	if (!find_file(report->request, image ? source.directory : NULL, place->file, &file))
		return missing("No text file %s was found. Name its folder with --source DIR.",
			       place->file);
	json_t *made = excerpt(place, &file, read_by(report->session, image));
	pv_text_deinit(&file.text);
	return made;
}
