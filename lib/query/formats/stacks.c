#include "query/formats/stacks.h"

#include <math.h>

#include "query/formats/labels.h"

/* In a key of `callees`: the rest of that half is a type, and not a location. */
#define TYPE_BIT 0x80000000U

static uint64_t key_of(uint32_t first, uint32_t second)
{
	return (uint64_t)first << 32 | second;
}

struct pv_error *pv_stacks_init(struct pv_stacks *stacks)
{
	pv_names_add(&stacks->names, "");
	stacks->failed = !pv_vec_push(&stacks->nodes, (struct pv_stack){0});
	return pv_stacks_check(stacks);
}

void pv_stacks_deinit(struct pv_stacks *stacks)
{
	pv_names_deinit(&stacks->names);
	pv_vec_deinit(&stacks->functions.all);
	pv_map_deinit(&stacks->functions.numbers, NULL);
	pv_vec_deinit(&stacks->locations.all);
	pv_map_deinit(&stacks->locations.numbers, NULL);
	pv_vec_deinit(&stacks->nodes);
	pv_map_deinit(&stacks->callees, NULL);
}

struct pv_error *pv_stacks_check(const struct pv_stacks *stacks)
{
	return stacks->failed || stacks->names.failed ? pv_error_no_memory() : NULL;
}

static uint32_t number_of(struct pv_stacks *stacks, struct pv_pairs *pairs, struct pv_pair pair)
{
	uint64_t key = key_of(pair.first, pair.second);
	uintptr_t number = (uintptr_t)pv_map_get(&pairs->numbers, key);
	if (number)
		return (uint32_t)number;
	stacks->failed |= !pv_vec_push(&pairs->all, pair) ||
			  !pv_map_put(&pairs->numbers, key, (void *)(uintptr_t)pairs->all.count);
	return (uint32_t)pairs->all.count;
}

static uint32_t locate(struct pv_stacks *stacks, uint32_t name, uint32_t file, uint32_t line)
{
	uint32_t function = number_of(stacks, &stacks->functions, (struct pv_pair){name, file});
	return number_of(stacks, &stacks->locations, (struct pv_pair){function, line});
}

uint32_t pv_stacks_place(struct pv_stacks *stacks, const struct pv_place *place)
{
	struct pv_text text = {0};
	pv_label_function(&text, place);
	uint32_t name = pv_names_take(&stacks->names, &text);
	if (!stacks->with_lines)
		return locate(stacks, name, 0, 0);
	return locate(stacks, name, pv_names_add(&stacks->names, place->file), place->line);
}

uint32_t pv_stacks_label(struct pv_stacks *stacks, const char *label)
{
	return locate(stacks, pv_names_add(&stacks->names, label), 0, 0);
}

uint32_t pv_stacks_find(const struct pv_stacks *stacks, uint32_t caller, uint32_t location)
{
	return (uint32_t)(uintptr_t)pv_map_get(&stacks->callees, key_of(caller, location));
}

static uint32_t extend(struct pv_stacks *stacks, struct pv_stack node)
{
	uint32_t step = node.type ? node.type | TYPE_BIT : node.location;
	uintptr_t number = pv_stacks_find(stacks, node.caller, step);
	if (number)
		return (uint32_t)number;
	number = stacks->nodes.count;
	if (pv_vec_push(&stacks->nodes, node) &&
	    pv_map_put(&stacks->callees, key_of(node.caller, step), (void *)number))
		return (uint32_t)number;
	stacks->failed = true;
	return 0;
}

uint32_t pv_stacks_call(struct pv_stacks *stacks, uint32_t caller, uint32_t location)
{
	return extend(stacks, (struct pv_stack){.caller = caller, .location = location});
}

void pv_stacks_add(struct pv_stacks *stacks, uint32_t stack, const char *type,
		   enum pv_population population, struct pv_amount amount)
{
	uint32_t name = type && stacks->with_types ? pv_names_add(&stacks->names, type) : 0;
	if (name)
		stack = extend(stacks, (struct pv_stack){.caller = stack, .type = name});
	stacks->nodes.items[stack].own[population].objects += amount.objects;
	stacks->nodes.items[stack].own[population].bytes += amount.bytes;
}

static void round_after(double *value, double *so_far)
{
	double before = round(*so_far);
	*so_far += *value;
	*value = round(*so_far) - before;
}

void pv_stacks_round(struct pv_stacks *stacks)
{
	struct pv_amount so_far[PV_POPULATIONS] = {0};
	pv_vec_each(node, &stacks->nodes) {
		for (size_t i = 0; i < PV_POPULATIONS; i++) {
			round_after(&node->own[i].objects, &so_far[i].objects);
			round_after(&node->own[i].bytes, &so_far[i].bytes);
		}
	}
}
