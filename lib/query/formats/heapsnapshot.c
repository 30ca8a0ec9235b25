/*
 * `export --format heapsnapshot`: V8's format, in the order that the loader of Chrome's DevTools
 * expects. That has the counts first, and then nodes, edges and strings: a pass over the heap each.
 *
 * The nodes are the root, "(GC roots)", the groups of roots, the objects, and the values of those
 * that are text. The strings are those values, which are never kept, and then the names.
 */
#include "analysis/walk.h"
#include "query/formats/labels.h"
#include "query/formats/names.h"
#include "query/formats/snapshot_graph.h"
#include "query/heap.h"

#define NODE_FIELDS 7
#define FIRST_GROUP 2
#define VALUE_WIDTH 100

#define META                                                                                       \
	"{\"node_fields\":[\"type\",\"name\",\"id\",\"self_size\",\"edge_count\","                 \
	"\"trace_node_id\",\"address\"],"                                                          \
	"\"node_types\":[[\"hidden\",\"array\",\"string\",\"object\",\"code\",\"closure\","        \
	"\"regexp\",\"number\",\"native\",\"synthetic\",\"concatenated string\","                  \
	"\"sliced string\",\"symbol\",\"bigint\"],"                                                \
	"\"string\",\"number\",\"number\",\"number\",\"number\",\"number\"],"                      \
	"\"edge_fields\":[\"type\",\"name_or_index\",\"to_node\"],"                                \
	"\"edge_types\":[[\"context\",\"element\",\"property\",\"internal\",\"hidden\","           \
	"\"shortcut\",\"weak\"],\"string_or_number\",\"node\"],"                                   \
	"\"trace_function_info_fields\":[\"function_id\",\"name\",\"script_name\","                \
	"\"script_id\",\"line\",\"column\"],"                                                      \
	"\"trace_node_fields\":[\"id\",\"function_info_index\",\"count\",\"size\",\"children\"],"  \
	"\"sample_fields\":[\"timestamp_us\",\"last_assigned_id\"],"                               \
	"\"location_fields\":[\"object_index\",\"script_id\",\"line\",\"column\"]}"

/* Places in META's lists. */
enum node_type {
	NODE_STRING = 2,
	NODE_OBJECT = 3,
	NODE_SYNTHETIC = 9
};
enum edge_type {
	EDGE_ELEMENT = 1,
	EDGE_PROPERTY = 2,
	EDGE_INTERNAL = 3,
	EDGE_WEAK = 6
};

struct counts {
	uint64_t edges, values;
};

struct writer {
	struct pv_link_visitor visitor;
	struct pv_export *export;
	struct pv_snapshot_graph snapshot;
	struct pv_texts *texts;
	bool with_values;
	struct pv_names names;
	uint64_t first_object, first_value; /* nodes */
	struct counts total, seen;
	uint64_t rows; /* of the present list */
	bool has_huge_object;
};

/* printf would be most of the time. */
static struct pv_error *write_row(struct writer *writer, const uint64_t *numbers, size_t count)
{
	char row[NODE_FIELDS * sizeof(",18446744073709551615") + 1], *end = row + sizeof(row);
	char *at = end;
	*--at = '\n';
	while (count--) {
		uint64_t number = numbers[count];
		do
			*--at = (char)('0' + number % 10);
		while (number /= 10);
		*--at = ',';
	}
	at += !writer->rows++;
	pv_text_append(&writer->export->sink.text, at, (size_t)(end - at));
	return pv_sink_spill(&writer->export->sink);
}

static void begin_list(struct writer *writer, const char *text)
{
	pv_text_printf(&writer->export->sink.text, "%s", text);
	writer->rows = 0;
}

static uint64_t name_index(struct writer *writer, const char *name)
{
	return writer->total.values + pv_names_add(&writer->names, name);
}

/* V8 gives odd ids to what is in its heap. */
static struct pv_error *write_node(struct writer *writer, enum node_type type, uint64_t name,
				   uint64_t size, uint64_t edges, pv_addr address)
{
	uint64_t row[NODE_FIELDS] = {type, name, 2 * writer->rows + 1, size, edges, 0, address};
	writer->export->sink.records++;
	return write_row(writer, row, NODE_FIELDS);
}

static struct pv_error *write_edge(struct writer *writer, enum edge_type type, uint64_t name,
				   uint64_t node)
{
	return write_row(writer, (const uint64_t[]){type, name, node * NODE_FIELDS}, 3);
}

static struct pv_error *write_link(struct pv_link_visitor *visitor, const struct pv_link *link)
{
	struct writer *writer = (struct writer *)visitor;
	struct pv_text text = {0};
	if (link->is_conservative)
		pv_text_printf(&text, "%s (conservative)", link->name);
	uint64_t name = link->is_conservative
				? writer->total.values + pv_names_take(&writer->names, &text)
				: name_index(writer, link->name);
	return write_edge(writer, link->is_weak ? EDGE_WEAK : EDGE_PROPERTY, name,
			  writer->first_object + link->target);
}

static struct pv_error *write_string(struct writer *writer, const char *text)
{
	struct pv_sink *sink = &writer->export->sink;
	struct pv_text safe = {0};
	pv_label_safe(&safe, text, "");
	pv_text_printf(&sink->text, "%s", writer->rows++ ? ",\n" : "");
	pv_write_json(&sink->text, safe.failed ? NULL : pv_json_string(safe.data ? safe.data : ""));
	pv_text_deinit(&safe);
	return pv_sink_spill(sink);
}

static bool has_value(const struct writer *writer, const struct pv_object *object)
{
	struct pv_runtime *runtime = writer->snapshot.graph->runtime;
	if (!writer->with_values || !object->address || object->storage == PV_STORAGE_STATIC)
		return false;
	if (pv_census_type(writer->texts, object) == PV_TYPE_STRING)
		return pv_marks_has(&writer->texts->held, object->address);
	return pv_marks_has(&writer->texts->slices, object->address) ||
	       runtime->ops->contents->shape(runtime, object->type) == PV_SHAPE_BUFFER;
}

static struct pv_error *add_node(struct writer *writer, const struct pv_object *object,
				 uint64_t edges)
{
	struct pv_runtime *runtime = writer->snapshot.graph->runtime;
	const char *type =
		object->address
			? runtime->ops->type_name(runtime, pv_census_type(writer->texts, object))
			: "(unreadable)";
	uint64_t size = object->storage == PV_STORAGE_STATIC ? 0 : object->size;
	writer->has_huge_object |= size > UINT32_MAX;
	return write_node(writer, NODE_OBJECT, name_index(writer, type), PV_MIN(size, UINT32_MAX),
			  edges, object->address);
}

static struct pv_error *add_value(struct writer *writer, const struct pv_object *object)
{
	struct pv_runtime *runtime = writer->snapshot.graph->runtime;
	struct pv_text preview = {0};
	struct pv_error *error = runtime->ops->preview(runtime, object, VALUE_WIDTH, &preview);
	bool is_read = !error;
	error = preview.failed && !error ? pv_error_no_memory() : pv_forgive_damage(error);
	if (!error)
		error = write_string(writer, is_read ? preview.data : "(unreadable)");
	pv_text_deinit(&preview);
	return error;
}

enum pass {
	COUNTING,
	NODES,
	EDGES,
	VALUES
};

static struct pv_error *visit_object(struct writer *writer, enum pass pass, pv_addr address)
{
	struct pv_object object;
	uint64_t edges;
	PV_TRY(pv_snapshot_object(&writer->snapshot, address, &object, &edges,
				  pass == EDGES ? &writer->visitor : NULL));
	bool is_text = has_value(writer, &object);
	uint64_t value = writer->first_value + writer->seen.values;
	writer->seen.values += is_text;
	writer->seen.edges += edges + is_text;
	if (pass == NODES)
		return add_node(writer, &object, edges + is_text);
	if (pass == EDGES && is_text)
		return write_edge(writer, EDGE_INTERNAL, name_index(writer, "(text)"), value);
	return pass == VALUES && is_text ? add_value(writer, &object) : NULL;
}

static struct pv_error *run_pass(struct writer *writer, enum pass pass)
{
	static const char *const activities[] = {"Counting edges", "Writing objects",
						 "Writing edges", "Writing strings"};
	const struct pv_graph *graph = writer->snapshot.graph;
	uint64_t done = 0;
	writer->seen = (struct counts){0};
	for (pv_addr address = 0; (address = pv_marks_next(&graph->live, address + 8));) {
		PV_TRY(visit_object(writer, pass, address));
		if (++done % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, activities[pass], done,
						graph->live.count));
	}
	if (pass == COUNTING)
		writer->total = writer->seen;
	if (writer->seen.edges == writer->total.edges &&
	    writer->seen.values == writer->total.values)
		return NULL;
	return pv_error(
		PV_ERR_BAD_HEAP,
		"The heap changed while it was being read. Stop every thread and try again.");
}

static struct pv_error *write_heading(struct writer *writer)
{
	struct pv_text title = {0}, safe = {0}, *out = &writer->export->sink.text;
	uint64_t nodes = writer->first_value + writer->total.values;
	uint64_t edges = writer->total.edges + 1 + writer->snapshot.groups.count;
	pv_vec_each(group, &writer->snapshot.groups)
		edges += group->count;
	if (nodes * NODE_FIELDS > UINT32_MAX || edges * 3 > UINT32_MAX)
		return pv_error(
			PV_ERR_UNSUPPORTED,
			"The heap has %" PRIu64 " objects and %" PRIu64 " pointers, which is "
			"more than a heap snapshot can number. Use --format pprof or jsonl.",
			nodes, edges);
	pv_label_title(&title, writer->export);
	pv_label_safe(&safe, title.data, "");
	pv_text_printf(out, "{\"snapshot\":{\"meta\":" META ",\"title\":");
	pv_write_json(out, pv_json_string(safe.data));
	pv_text_printf(out,
		       ",\"node_count\":%" PRIu64 ",\"edge_count\":%" PRIu64
		       ",\"trace_function_count\":0},\n",
		       nodes, edges);
	pv_text_deinit(&title);
	pv_text_deinit(&safe);
	return NULL;
}

static struct pv_error *write_nodes(struct writer *writer)
{
	begin_list(writer, "\"nodes\":[");
	PV_TRY(write_node(writer, NODE_SYNTHETIC, name_index(writer, ""), 0, 1, 0));
	PV_TRY(write_node(writer, NODE_SYNTHETIC, name_index(writer, "(GC roots)"), 0,
			  writer->snapshot.groups.count, 0));
	pv_vec_each(group, &writer->snapshot.groups) {
		struct pv_text text = {0};
		pv_text_printf(&text, "(%s %s)", group->kind ? group->kind : "static",
			       group->kind ? "roots" : "objects");
		uint64_t name = writer->total.values + pv_names_take(&writer->names, &text);
		PV_TRY(write_node(writer, NODE_SYNTHETIC, name, 0, group->count, 0));
	}
	PV_TRY(run_pass(writer, NODES));
	for (uint64_t i = 0; i < writer->total.values; i++)
		PV_TRY(write_node(writer, NODE_STRING, i, 0, 0, 0));
	return NULL;
}

static struct pv_error *write_edges(struct writer *writer)
{
	begin_list(writer, "],\n\"edges\":[");
	PV_TRY(write_edge(writer, EDGE_ELEMENT, 1, 1));
	for (uint64_t i = 0; i < writer->snapshot.groups.count; i++)
		PV_TRY(write_edge(writer, EDGE_ELEMENT, i + 1, FIRST_GROUP + i));
	pv_vec_each(group, &writer->snapshot.groups)
		PV_TRY(pv_snapshot_roots(&writer->snapshot, group, &writer->visitor));
	return run_pass(writer, EDGES);
}

static struct pv_error *write_strings(struct writer *writer)
{
	begin_list(writer, "],\n\"trace_function_infos\":[],\n\"trace_tree\":[],\n\"samples\":[],\n"
			   "\"locations\":[],\n\"strings\":[");
	if (writer->total.values)
		PV_TRY(run_pass(writer, VALUES));
	pv_vec_each(name, &writer->names.all)
		PV_TRY(write_string(writer, *name));
	pv_text_printf(&writer->export->sink.text, "]}\n");
	return writer->names.failed ? pv_error_no_memory() : NULL;
}

static struct pv_error *write_snapshot(struct writer *writer)
{
	struct pv_export *export = writer->export;
	struct pv_graph *graph = writer->snapshot.graph;
	PV_TRY(pv_texts_of(graph, &writer->texts));
	if (writer->with_values && writer->texts->cell_total.objects)
		PV_TRY(pv_texts_find_holders(writer->texts));
	PV_TRY(pv_snapshot_graph_init(&writer->snapshot));
	writer->first_object = FIRST_GROUP + writer->snapshot.groups.count;
	writer->first_value = writer->first_object + graph->live.count;
	PV_TRY(run_pass(writer, COUNTING));
	pv_text_printf(&export->content, "every live object%s",
		       writer->total.values ? ", with text from the heap" : "");
	PV_TRY(write_heading(writer));
	PV_TRY(write_nodes(writer));
	PV_TRY(write_edges(writer));
	PV_TRY(write_strings(writer));
	if (writer->total.values)
		pv_session_warn(export->session,
				"The file has strings from the program's heap, which may be "
				"private. --no-values leaves them out.");
	if (writer->has_huge_object)
		pv_session_partial(export->session,
				   "An object is larger than 4 GiB, which is the most that a heap "
				   "snapshot can say. `provenance dominators` has its true size.");
	return NULL;
}

struct pv_error *pv_export_heapsnapshot(struct pv_export *export)
{
	struct writer writer = {.visitor = {write_link},
				.export = export,
				.with_values = !pv_request_option(export->request, "no-values")};
	PV_TRY(pv_query_graph(export->session, &writer.snapshot.graph));
	struct pv_error *error = write_snapshot(&writer);
	pv_snapshot_graph_deinit(&writer.snapshot);
	pv_names_deinit(&writer.names);
	return error;
}
