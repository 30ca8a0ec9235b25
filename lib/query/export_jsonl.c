/* `export --format jsonl`: every root, and every object with its referents. */
#include "analysis/walk.h"
#include "query/export.h"
#include "query/heap.h"

struct dump {
	struct pv_edge_visitor visitor;
	struct pv_export *export;
	struct pv_runtime *runtime;
	struct pv_object object;
	struct pv_map quoted; /* a runtime's strings, as JSON */
	pv_addr_vec inert;    /* targets that the walk may have left out */
	struct pv_map is_inert;
	size_t edges;
	struct pv_error *error;
};

static const char *quote(struct dump *dump, const char *text)
{
	char *quoted = pv_map_get(&dump->quoted, (uintptr_t)text);
	struct pv_text made = {0};
	if (quoted)
		return quoted;
	pv_write_json(&made, pv_json_string(text));
	quoted = pv_text_take(&made);
	if (quoted && pv_map_put(&dump->quoted, (uintptr_t)text, quoted))
		return quoted;
	free(quoted);
	dump->export->sink.text.failed = true;
	return "null";
}

/* An array may have millions, so they are written out as they come. */
static void add_edge(struct pv_edge_visitor *visitor, const struct pv_edge *edge)
{
	struct dump *dump = (struct dump *)visitor;
	struct pv_sink *sink = &dump->export->sink;
	pv_text_printf(&sink->text, "%s{\"address\":\"0x%" PRIx64 "\",\"kind\":\"%s\"",
		       dump->edges++ ? "," : "", edge->target, pv_edge_kind_name(edge->kind));
	if (edge->kind == PV_EDGE_KEYED && edge->key)
		pv_text_printf(&sink->text, ",\"key\":\"0x%" PRIx64 "\"", edge->key);
	pv_text_append(&sink->text, "}", 1);
	if (edge->kind == PV_EDGE_INERT && !pv_map_get(&dump->is_inert, edge->target) &&
	    !(pv_map_put(&dump->is_inert, edge->target, dump) &&
	      pv_vec_push(&dump->inert, edge->target)))
		sink->text.failed = true;
	dump->error = dump->error ? dump->error : pv_sink_spill(sink);
}

static struct pv_error *add_object(struct dump *dump, pv_addr address)
{
	struct pv_runtime *runtime = dump->runtime;
	struct pv_sink *sink = &dump->export->sink;
	struct pv_object *object = &dump->object;
	/* If it cannot be read, the graph has said so. */
	if (!pv_succeeded(runtime->ops->object_at(runtime, address, object)))
		return NULL;
	pv_text_printf(&sink->text,
		       "{\"record\":\"%s\",\"address\":\"0x%" PRIx64
		       "\",\"type\":%s,\"size\":%" PRIu64 ",\"referents\":[",
		       object->storage == PV_STORAGE_STATIC ? "static" : "object", address,
		       quote(dump, runtime->ops->type_name(runtime, object->type)), object->size);
	dump->edges = 0;
	struct pv_error *error =
		pv_forgive_damage(runtime->ops->scan(runtime, address, object, &dump->visitor));
	if (dump->error) {
		pv_error_free(error);
		return dump->error;
	}
	pv_text_append(&sink->text, "]}\n", 3);
	return error ? error : pv_sink_next(sink);
}

static struct pv_error *add_root(struct dump *dump, const struct pv_start *start)
{
	struct pv_root root;
	dump->runtime->ops->name_root(dump->runtime, start, NULL, &root);
	return pv_sink_json(&dump->export->sink,
			    pv_json_joined(json_pack("{ss so}", "record", "root", "address",
						     pv_json_address(start->target)),
					   pv_json_root(&root)));
}

static struct pv_error *add_all(struct dump *dump, const struct pv_graph *graph)
{
	uint64_t done = 0;
	pv_vec_each(start, &graph->starts)
		PV_TRY(add_root(dump, start));
	pv_vec_each(global, &graph->globals)
		PV_TRY(add_root(dump, &global->start));
	for (pv_addr address = 0; (address = pv_marks_next(&graph->live, address + 8));) {
		PV_TRY(add_object(dump, address));
		if (++done % PV_TICK_INTERVAL == 0)
			PV_TRY(pv_progress_tick(graph->progress, "Writing objects", done,
						graph->live.count));
	}
	for (size_t i = 0; i < dump->inert.count; i++)
		if (pv_graph_node(graph, dump->inert.items[i]) == PV_NO_NODE)
			PV_TRY(add_object(dump, dump->inert.items[i]));
	return NULL;
}

struct pv_error *pv_export_jsonl(struct pv_export *export)
{
	struct pv_graph *graph;
	PV_TRY(pv_query_graph(export->session, &graph));
	struct dump dump = {.visitor = {add_edge}, .export = export, .runtime = graph->runtime};
	struct pv_error *error = add_all(&dump, graph);
	pv_map_deinit(&dump.quoted, free);
	pv_map_deinit(&dump.is_inert, NULL);
	pv_vec_deinit(&dump.inert);
	return error;
}
