#include "render/trace.h"

#include <string.h>

#include "render/table.h"

#define MOST_CALLERS_SHOWN 12

static json_t *move_json(const struct pv_move *move)
{
	return json_pack("{so so so so sI}", "gc", pv_json_count(move->gc), "from",
			 pv_json_address(move->from), "to", pv_json_address(move->to), "kept_by",
			 pv_json_holder(&move->kept_by), "thread", (json_int_t)move->thread);
}

json_t *pv_json_program_frames(const pv_place_vec *stack)
{
	json_t *frames = json_array();
	pv_vec_each(frame, stack)
		if (frame->pc && !frame->in_runtime &&
		    json_array_append_new(frames, pv_json_place(frame)))
			return json_decref(frames), NULL;
	if (json_array_size(frames))
		return frames;
	json_decref(frames);
	return pv_json_places(stack->items, PV_MIN(stack->count, 1));
}

/* The one that the first frame outside the runtime system called, if that is what it did. */
static const struct pv_place *builtin_of(const pv_place_vec *stack)
{
	pv_vec_each(frame, stack)
		if (frame->pc && !frame->in_runtime)
			return frame > stack->items && frame[-1].is_builtin ? frame - 1 : NULL;
	return NULL;
}

static json_t *allocation_json(const struct pv_allocation *allocation)
{
	json_t *frames = pv_json_program_frames(&allocation->stack);
	json_t *place = json_copy(json_array_get(frames, 0));
	json_t *rest = json_pack(
		"{so so so ss so so so sI sb}", "address", pv_json_address(allocation->address),
		"gc", pv_json_count(allocation->gc), "stack", frames, "source", "replay",
		"instruction", pv_json_place(allocation->stack.items), "builtin",
		pv_json_place(builtin_of(&allocation->stack)), "type",
		pv_json_string(allocation->type), "thread", (json_int_t)allocation->thread,
		"stack_truncated", allocation->stack_cut_short);
	return pv_json_joined(place, rest);
}

static json_t *blame_json(const struct pv_blame *blame)
{
	if (!blame->place.pc)
		return json_null();
	json_t *place = pv_json_place(&blame->place);
	json_t *rest = json_pack("{so so}", "via", pv_json_place(&blame->via), "thunks",
				 pv_json_count(blame->thunks));
	return pv_json_joined(place, rest);
}

json_t *pv_json_origin(const struct pv_trace *trace)
{
	return json_pack("{so so so}", "allocation",
			 trace->allocation.address ? allocation_json(&trace->allocation)
						   : json_null(),
			 "blame", blame_json(&trace->blame), "forced_by",
			 pv_json_place(&trace->blame.forced_by));
}

json_t *pv_json_birthmark(const struct pv_birthmark *mark, const struct pv_place *blame)
{
	json_t *places = pv_json_places(mark->places.items, mark->places.count);
	json_t *place = mark->candidates
				? json_pack("{sn sn sn sn}", "function", "file", "line", "pc")
				: json_copy(json_array_get(places, 0));
	json_t *rest = json_pack("{sn sn ss so so so}", "address", "gc", "source", mark->source,
				 "stack", mark->candidates ? json_array() : places, "candidates",
				 mark->candidates ? places : json_null(), "candidate_count",
				 mark->candidates ? pv_json_count(mark->candidates) : json_null());
	return json_pack("{so so sn}", "allocation", pv_json_joined(place, rest), "blame",
			 pv_json_place(blame), "forced_by");
}

json_t *pv_json_site(const json_t *origin)
{
	json_t *blame = json_object_get(origin, "blame");
	json_t *site = json_is_object(blame) ? blame : json_object_get(origin, "allocation");
	return json_is_object(site) && !json_is_array(json_object_get(site, "candidates")) ? site
											   : NULL;
}

json_t *pv_json_moves(const struct pv_trace *trace)
{
	json_t *moves = json_array();
	pv_vec_each(move, &trace->moves)
		if (json_array_append_new(moves, move_json(move)))
			return json_decref(moves), NULL;
	return json_pack("{so}", "moves", moves);
}

json_t *pv_json_fate(const struct pv_fate *fate)
{
	static const char *const names[] = {
		[PV_FATE_MOVED] = "moved", [PV_FATE_DIED] = "died", [PV_FATE_STAYED] = "stayed"};
	return json_pack(
		"{ss so so so}", "fate", names[fate->kind], "note", pv_json_string(fate->note),
		"gc", fate->kind == PV_FATE_STAYED ? json_null() : pv_json_count(fate->gc), "move",
		fate->kind == PV_FATE_MOVED ? move_json(&fate->move) : json_null());
}

static bool has_value(const json_t *object, const char *key, const char *value)
{
	const char *actual = pv_json_get_string(object, key);
	return actual && value && !strcmp(actual, value);
}

static void write_subject(struct pv_text *out, const json_t *document)
{
	pv_write_key(out, document, "type");
	pv_text_printf(out, " at %s", pv_json_get_string(document, "address"));
}

static void write_note(struct pv_text *out, const json_t *document)
{
	if (pv_json_get_string(document, "note"))
		pv_text_printf(out, "%s\n", pv_json_get_string(document, "note"));
}

static bool reads_alike(const json_t *a, const json_t *b)
{
	static const char *const keys[] = {"function", "file", "line"};
	bool alike = json_is_integer(json_object_get(a, "line"));
	for (size_t i = 0; i < PV_COUNT(keys); i++)
		alike &= json_equal(json_object_get(a, keys[i]), json_object_get(b, keys[i]));
	return alike || json_equal(a, b);
}

static void write_callers(struct pv_text *out, const json_t *allocation)
{
	const json_t *stack = json_object_get(allocation, "stack");
	size_t count = json_array_size(stack);
	size_t at = 1;
	for (size_t lines = 0; at < count && lines < MOST_CALLERS_SHOWN; lines++) {
		const json_t *frame = json_array_get(stack, at);
		size_t first = at;
		while (at < count && reads_alike(frame, json_array_get(stack, at)))
			at++;
		pv_text_printf(out, "  called from ");
		pv_write_place(out, frame);
		if (at - first > 1)
			pv_text_printf(out, ", %zu times", at - first);
		pv_text_printf(out, "\n");
	}
	if (at < count || json_is_true(json_object_get(allocation, "stack_truncated")))
		pv_text_printf(out, "  and more\n");
}

/* Says nothing if the allocation's own place is the one to blame. */
static bool write_blame(struct pv_text *out, const json_t *document)
{
	const json_t *blame = json_object_get(document, "blame");
	const json_t *allocation = json_object_get(document, "allocation");
	const json_t *via = json_object_get(blame, "via");
	if (!json_is_object(blame) ||
	    has_value(allocation, "pc", pv_json_get_string(blame, "pc")) ||
	    (has_value(allocation, "file", pv_json_get_string(blame, "file")) &&
	     pv_json_get_count(allocation, "line") == pv_json_get_count(blame, "line")))
		return false;
	pv_text_printf(out, " was built by ");
	pv_write_place(out, blame);
	if (json_is_object(via)) {
		pv_text_printf(out, ", via ");
		pv_write_key(out, via, "function");
	}
	pv_text_printf(out, "\n");
	return true;
}

static void write_allocation(struct pv_text *out, const json_t *document)
{
	const json_t *allocation = json_object_get(document, "allocation");
	const json_t *builtin = json_object_get(allocation, "builtin");
	const json_t *instruction =
		json_is_object(builtin) ? builtin : json_object_get(allocation, "instruction");
	write_subject(out, document);
	pv_text_printf(out, "%s was allocated by ", write_blame(out, document) ? "It" : "");
	pv_write_place(out, allocation);
	if (!has_value(instruction, "pc", pv_json_get_string(allocation, "pc"))) {
		pv_text_printf(out, ", through ");
		pv_write_key(out, instruction,
			     pv_json_get_string(instruction, "function") ? "function" : "pc");
	}
	pv_text_printf(out, "\n");
	write_callers(out, allocation);
	if (json_is_object(json_object_get(document, "forced_by"))) {
		pv_text_printf(out, "It is lazy data, and was forced by ");
		pv_write_place(out, json_object_get(document, "forced_by"));
		pv_text_printf(out, "\n");
	}
	if (pv_json_get_string(allocation, "type") &&
	    !has_value(allocation, "type", pv_json_get_string(document, "type"))) {
		pv_text_printf(out, "It was made as ");
		pv_write_key(out, allocation, "type");
		pv_text_printf(out, ", and rewritten in place.\n");
	}
	if (pv_json_get_string(document, "indirectee"))
		pv_text_printf(out, "It has been evaluated. For its value, trace %s.\n",
			       pv_json_get_string(document, "indirectee"));
}

static void write_candidates(struct pv_text *out, const json_t *allocation)
{
	const json_t *candidates = json_object_get(allocation, "candidates");
	uint64_t count = pv_json_get_count(allocation, "candidate_count");
	size_t at = 0;
	pv_text_printf(out, " can have been built by ");
	pv_write_counted(out, count, "instruction");
	pv_text_printf(out, ". The candidates:\n");
	for (size_t lines = 0; at < json_array_size(candidates) && lines < MOST_CALLERS_SHOWN;
	     lines++) {
		const json_t *place = json_array_get(candidates, at);
		while (at < json_array_size(candidates) &&
		       reads_alike(place, json_array_get(candidates, at)))
			at++;
		pv_text_printf(out, "  ");
		pv_write_place(out, place);
		pv_text_printf(out, "\n");
	}
	if (at < count)
		pv_text_printf(out, "  and %" PRIu64 " more\n", count - at);
}

static void write_birthmark(struct pv_text *out, const json_t *document)
{
	const json_t *allocation = json_object_get(document, "allocation");
	write_subject(out, document);
	if (has_value(allocation, "source", "candidates")) {
		write_candidates(out, allocation);
		return;
	}
	bool is_exact = has_value(allocation, "source", "ipe");
	pv_text_printf(out,
		       is_exact ? " was allocated by " : " was allocated under the cost centre ");
	pv_write_place(out, allocation);
	pv_text_printf(out, is_exact ? ", as its info table says\n" : "\n");
	write_callers(out, allocation);
}

static void write_moves(struct pv_text *out, const json_t *moves)
{
	struct pv_table table = {.columns = "llll", .indent = 2};
	const json_t *move;
	size_t i;
	pv_table_headings(&table, (const char *[]){"GC", "from", "to", "kept by"});
	json_array_foreach(moves, i, move) {
		pv_text_printf(pv_table_cell(&table), "%" PRIu64, pv_json_get_count(move, "gc"));
		pv_write_key(pv_table_cell(&table), move, "from");
		pv_write_key(pv_table_cell(&table), move, "to");
		pv_write_holder(pv_table_cell(&table), json_object_get(move, "kept_by"));
	}
	pv_table_finish(&table, out);
}

void pv_write_trace(const json_t *document, struct pv_text *out)
{
	const json_t *moves = json_object_get(document, "moves");
	if (has_value(document, "storage", "static")) {
		write_subject(out, document);
		pv_text_printf(out, " is static: it is part of the program's files, so nobody "
				    "allocated it, and it never moves.\n");
		write_note(out, document);
		return;
	}
	if (json_is_null(moves)) {
		write_birthmark(out, document);
		return;
	}
	write_allocation(out, document);
	if (json_array_size(moves)) {
		pv_text_printf(out, "It has moved ");
		pv_write_counted(out, json_array_size(moves), "time");
		pv_text_printf(out, ":\n");
		write_moves(out, moves);
	} else if (has_value(document, "storage", "movable")) {
		pv_text_printf(out, "It has never moved.\n");
	} else {
		pv_text_printf(out, "It has never moved, and as a %s object it never will.\n",
			       pv_json_get_string(document, "storage"));
	}
}

static void write_one_move(struct pv_text *out, const json_t *move)
{
	pv_text_printf(out, "from %s to %s in collection %" PRIu64 ", kept by ",
		       pv_json_get_string(move, "from"), pv_json_get_string(move, "to"),
		       pv_json_get_count(move, "gc"));
	pv_write_holder(out, json_object_get(move, "kept_by"));
	pv_text_printf(out, ".\n");
}

void pv_write_goto(const json_t *document, struct pv_text *out)
{
	const json_t *allocation = json_object_get(document, "allocation");
	uint64_t move = pv_json_get_count(document, "move");
	pv_write_key(out, document, "type");
	if (move) {
		pv_text_printf(out, " is about to be copied ");
		write_one_move(out, json_array_get(json_object_get(document, "moves"), move - 1));
		return;
	}
	pv_text_printf(out, " is about to be allocated at %s by ",
		       pv_json_get_string(allocation, "address"));
	pv_write_place(out, allocation);
	pv_text_printf(out, "\n");
	write_callers(out, allocation);
}

void pv_write_follow(const json_t *document, struct pv_text *out)
{
	if (has_value(document, "fate", "moved")) {
		pv_write_key(out, document, "type");
		pv_text_printf(out, " has moved ");
		write_one_move(out, json_object_get(document, "move"));
		return;
	}
	write_subject(out, document);
	if (has_value(document, "fate", "stayed"))
		pv_text_printf(out, " stayed there until the recording ended.\n");
	else if (has_value(document, "storage", "pinned") ||
		 has_value(document, "storage", "compact"))
		pv_text_printf(out,
			       " was freed with its neighbours in collection %" PRIu64
			       ". It may have been unreachable sooner.\n",
			       pv_json_get_count(document, "gc"));
	else
		pv_text_printf(out, " died: collection %" PRIu64 " did not keep it.\n",
			       pv_json_get_count(document, "gc"));
	write_note(out, document);
}
