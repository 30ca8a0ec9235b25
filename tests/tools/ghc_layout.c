/*
 * Prints each figure of lib/runtime/ghc/layout. Usage: ghc_layout VERSION [threaded] [debug]
 * [prof]. Built with -DFROM_HEADERS=SERIES and a flavour's flags, it prints what GHC's own headers
 * say instead.
 */
#include <stdio.h>
#include <string.h>

#include "runtime/ghc/layout.h"

#ifdef FROM_HEADERS
#include <Rts.h>
/* It defines some names again, with the same values. */
#include <DerivedConstants.h>
#define SAME(ours, theirs) printf("%s %" PRId64 "\n", #ours, (int64_t)(theirs))
#define SINCE(series) (FROM_HEADERS >= (series))
#else
#define SAME(ours, theirs) printf("%s %" PRId64 "\n", #ours, (int64_t)(ours))
#define SINCE(series) 1
#endif

#define FIELD(ours, type, field) SAME(ours, offsetof(type, field))
#define CLOSURE(ours, type, field) FIELD(GHC_PLAIN_##ours + layout->profiling, type, field)
#define BEFORE_CODE(ours, type, field) SAME(ours, offsetof(type, field) - sizeof(type))
#define CONSTANT(name) SAME(GHC_##name, name)
#define CLOSURE_TYPE(type, name) SAME(GHC_##type, type);

#if !SINCE(1)
#define CONTINUATION GHC_CONTINUATION
#endif

static void print_constants(void)
{
	PV_GHC_CLOSURE_TYPES(CLOSURE_TYPE)
	CONSTANT(TAG_MASK);
	CONSTANT(BLOCK_SIZE);
	CONSTANT(MBLOCK_SIZE);
	CONSTANT(BDESCR_SIZE);
	CONSTANT(FIRST_BLOCK_OFF);
	CONSTANT(BLOCKS_PER_MBLOCK);
	CONSTANT(BF_EVACUATED);
	CONSTANT(BF_LARGE);
	CONSTANT(BF_PINNED);
	CONSTANT(BF_MARKED);
	CONSTANT(BF_NONMOVING);
	CONSTANT(BF_NONMOVING_SWEEPING);
	CONSTANT(BF_SWEPT);
	CONSTANT(BF_COMPACT);
	CONSTANT(ARG_GEN);
	CONSTANT(ARG_GEN_BIG);
	CONSTANT(ARG_BCO);
	CONSTANT(ARG_NONE);
	CONSTANT(ARG_PPPPPPPP);
	SAME(GHC_THREAD_KILLED, ThreadKilled);
	SAME(GHC_THREAD_COMPLETE, ThreadComplete);
	SAME(GHC_NOT_BLOCKED, NotBlocked);
	SAME(GHC_BLOCKED_ON_MVAR, BlockedOnMVar);
	SAME(GHC_BLOCKED_ON_BLACK_HOLE, BlockedOnBlackHole);
	SAME(GHC_BLOCKED_ON_READ, BlockedOnRead);
	SAME(GHC_BLOCKED_ON_WRITE, BlockedOnWrite);
	SAME(GHC_BLOCKED_ON_DELAY, BlockedOnDelay);
	SAME(GHC_BLOCKED_ON_STM, BlockedOnSTM);
	SAME(GHC_BLOCKED_ON_CCALL, BlockedOnCCall);
	SAME(GHC_BLOCKED_ON_CCALL_INTERRUPTIBLE, BlockedOnCCall_Interruptible);
	SAME(GHC_BLOCKED_ON_THROW_TO, BlockedOnMsgThrowTo);
	SAME(GHC_BLOCKED_ON_MVAR_READ, BlockedOnMVarRead);
	SAME(GHC_TREC_CAPACITY, TREC_CHUNK_NUM_ENTRIES);
	SAME(GHC_COMPACT_BLOCK_SIZE, sizeof(StgCompactNFDataBlock));
	SAME(GHC_NURSERY_SIZE, sizeof(nursery));
}

static void print_closures(const struct pv_ghc_layout *layout)
{
	BEFORE_CODE(GHC_INFO_SRT, StgInfoTable, srt);
	BEFORE_CODE(GHC_INFO_TYPE, StgInfoTable, type);
	BEFORE_CODE(GHC_INFO_LAYOUT, StgInfoTable, layout);
	BEFORE_CODE(GHC_INFO_CON_DESC - layout->profiling, StgConInfoTable, con_desc);
	BEFORE_CODE(GHC_INFO_FUN_TYPE - layout->profiling, StgFunInfoTable, f.fun_type);
	BEFORE_CODE(GHC_INFO_FUN_BITMAP - layout->profiling, StgFunInfoTable, f.b);
	FIELD(GHC_BD_START, bdescr, start);
	FIELD(GHC_BD_FREE, bdescr, free);
	FIELD(GHC_BD_SIZE_CLASS, bdescr, nonmoving_segment);
	FIELD(GHC_BD_LINK, bdescr, link);
	FIELD(GHC_BD_SCAN, bdescr, u.scan);
	FIELD(GHC_BD_GEN, bdescr, gen);
	FIELD(GHC_BD_GEN_NO, bdescr, gen_no);
	FIELD(GHC_BD_FLAGS, bdescr, flags);
	FIELD(GHC_BD_BLOCKS, bdescr, blocks);
	CLOSURE(PAYLOAD, StgClosure, payload);
	CLOSURE(THUNK_PAYLOAD, StgThunk, payload);
	CLOSURE(INDIRECTEE, StgInd, indirectee);
	CLOSURE(CAF_LINK, StgIndStatic, static_link);
	CLOSURE(CAF_SAVED_INFO, StgIndStatic, saved_info);
	CLOSURE(PAP_N_ARGS, StgPAP, n_args);
	CLOSURE(PAP_FUN, StgPAP, fun);
	CLOSURE(AP_N_ARGS, StgAP, n_args);
	CLOSURE(AP_FUN, StgAP, fun);
	CLOSURE(AP_STACK_SIZE, StgAP_STACK, size);
	CLOSURE(AP_STACK_FUN, StgAP_STACK, fun);
	CLOSURE(AP_STACK_PAYLOAD, StgAP_STACK, payload);
	CLOSURE(ARRAY_LENGTH, StgMutArrPtrs, ptrs);
	CLOSURE(ARRAY_WORDS, StgMutArrPtrs, size);
	CLOSURE(ARRAY_PAYLOAD, StgMutArrPtrs, payload);
	CLOSURE(SMALL_ARRAY_PAYLOAD, StgSmallMutArrPtrs, payload);
	CLOSURE(BYTES_PAYLOAD, StgArrBytes, payload);
	CLOSURE(BCO_SIZE, StgBCO, size);
	CLOSURE(BCO_BITMAP, StgBCO, bitmap);
	CLOSURE(WEAK_C_FINALIZERS, StgWeak, cfinalizers);
	CLOSURE(WEAK_KEY, StgWeak, key);
	CLOSURE(WEAK_VALUE, StgWeak, value);
	CLOSURE(WEAK_FINALIZER, StgWeak, finalizer);
	CLOSURE(WEAK_LINK, StgWeak, link);
	CLOSURE(STACK_SIZE, StgStack, stack_size);
	CLOSURE(STACK_SP, StgStack, sp);
	CLOSURE(STACK_PAYLOAD, StgStack, stack);
	FIELD(GHC_RET_FUN_FUN, StgRetFun, fun);
	CLOSURE(TREC_PREVIOUS, StgTRecChunk, prev_chunk);
	CLOSURE(TREC_COUNT, StgTRecChunk, next_entry_idx);
	CLOSURE(TREC_ENTRIES, StgTRecChunk, entries);
	FIELD(GHC_COMPACT_BLOCK_OWNER, StgCompactNFDataBlock, owner);
	CLOSURE(COMPACT_HP, StgCompactNFData, hp);
	CLOSURE(COMPACT_NURSERY, StgCompactNFData, nursery);
}

static void print_layout(const struct pv_ghc_layout *layout)
{
	SAME(layout->tso.size, sizeof(StgTSO));
	SAME(layout->generation.size, sizeof(generation));
	SAME(layout->flags.size, sizeof(RTS_FLAGS));
	SAME(layout->stats.size, sizeof(RTSStats));
	SAME(layout->trec_entry_size, sizeof(TRecEntry));
	SAME(layout->closure_types, N_CLOSURE_TYPES);
	SAME(layout->capability.registers, OFFSET_Capability_r);
	SAME(layout->capability.number, OFFSET_Capability_no);
	SAME(layout->capability.saved_mut_lists - 8, OFFSET_Capability_mut_lists);
	SAME(layout->capability.weak_pointers, OFFSET_Capability_weak_ptr_list_hd);
	FIELD(layout->tso.link, StgTSO, _link);
	FIELD(layout->tso.global_link, StgTSO, global_link);
	FIELD(layout->tso.stack, StgTSO, stackobj);
	FIELD(layout->tso.what_next, StgTSO, what_next);
	FIELD(layout->tso.why_blocked, StgTSO, why_blocked);
	FIELD(layout->tso.block_info, StgTSO, block_info);
	FIELD(layout->tso.id, StgTSO, id);
	FIELD(layout->tso.capability, StgTSO, cap);
	FIELD(layout->tso.trec, StgTSO, trec);
	FIELD(layout->tso.blocked_exceptions, StgTSO, blocked_exceptions);
	FIELD(layout->tso.blocking_queues, StgTSO, bq);
	FIELD(layout->generation.threads, generation, threads);
	FIELD(layout->generation.weak_pointers, generation, weak_ptr_list);
	FIELD(layout->generation.collections, generation, collections);
	FIELD(layout->generation.next, generation, to);
	FIELD(layout->generation.old_weak_pointers, generation, old_weak_ptr_list);
	FIELD(layout->generation.large_objects, generation, large_objects);
	FIELD(layout->generation.mark, generation, mark);
	FIELD(layout->generation.mark + 4, generation, compact);
	FIELD(layout->generation.old_blocks, generation, old_blocks);
	FIELD(layout->generation.old_threads, generation, old_threads);
	FIELD(layout->registers.current_tso, StgRegTable, rCurrentTSO);
	FIELD(layout->registers.current_nursery, StgRegTable, rCurrentNursery);
	FIELD(layout->flags.generations, RTS_FLAGS, GcFlags.generations);
	FIELD(layout->flags.nonmoving, RTS_FLAGS, GcFlags.useNonmoving);
	FIELD(layout->stats.collections, RTSStats, gcs);
	FIELD(layout->stats.allocated, RTSStats, allocated_bytes);
	FIELD(layout->stats.last_generation, RTSStats, gc.gen);
	FIELD(layout->stats.live_bytes, RTSStats, gc.live_bytes);
	FIELD(layout->stats.last_allocated, RTSStats, gc.allocated_bytes);
	FIELD(layout->stats.last_copied, RTSStats, gc.copied_bytes);
	FIELD(layout->stats.copied, RTSStats, copied_bytes);
	FIELD(layout->stats.max_live, RTSStats, max_live_bytes);
	FIELD(layout->stats.max_heap, RTSStats, max_mem_in_use_bytes);
	FIELD(layout->stats.last_large, RTSStats, gc.large_objects_bytes);
	FIELD(layout->stats.last_compact, RTSStats, gc.compact_bytes);
	FIELD(layout->stats.last_heap, RTSStats, gc.mem_in_use_bytes);
	FIELD(layout->stats.start_time, RTSStats, init_cpu_ns);
	FIELD(layout->stats.mutator_time, RTSStats, mutator_cpu_ns);
	FIELD(layout->stats.collector_time, RTSStats, gc_cpu_ns);
	FIELD(layout->stats.total_time, RTSStats, cpu_ns);
	FIELD(layout->stats.last_time, RTSStats, gc.cpu_ns);
	FIELD(layout->flags.statistics, RTS_FLAGS, GcFlags.giveStats);
	FIELD(layout->flags.signal_handlers, RTS_FLAGS, MiscFlags.install_signal_handlers);
}

/* Only some builds have these. */
static void print_additions(const struct pv_ghc_layout *layout)
{
#if SINCE(1)
	FIELD(layout->tso.label, StgTSO, label);
	CLOSURE(CONTINUATION_SIZE, StgContinuation, stack_size);
	CLOSURE(CONTINUATION_PAYLOAD, StgContinuation, stack);
#endif
#if SINCE(2)
	FIELD(layout->flags.dense_classes, RTS_FLAGS, GcFlags.nonmovingDenseAllocatorCount);
#endif
#if defined(PROFILING) || !defined(FROM_HEADERS)
	FIELD(GHC_COST_CENTRE_STACK, StgHeader, prof.ccs);
	FIELD(GHC_CCS_CENTRE, CostCentreStack, cc);
	FIELD(GHC_CCS_CALLER, CostCentreStack, prevStack);
	FIELD(GHC_CC_LABEL, CostCentre, label);
	FIELD(GHC_CC_MODULE, CostCentre, module);
	FIELD(GHC_CC_SOURCE, CostCentre, srcloc);
#endif
}

int main(int argc, char **argv)
{
	struct pv_ghc_layout layout = {0};
#ifndef FROM_HEADERS
	struct pv_ghc_flavour flavour = {0};
	enum pv_ghc_series series;
	if (argc < 2 || !pv_ghc_series(argv[1], &series))
		return 2;
	for (int i = 2; i < argc; i++) {
		flavour.threaded |= !strcmp(argv[i], "threaded");
		flavour.debug |= !strcmp(argv[i], "debug");
		flavour.profiled |= !strcmp(argv[i], "prof");
	}
	layout = pv_ghc_layout(series, flavour);
#endif
	print_constants();
	print_closures(&layout);
	print_layout(&layout);
	print_additions(&layout);
	return 0;
}
