/* Compares lib/runtime/ghc/layout with GHC's installed headers, and prints each difference. */
#include <stdio.h>

#include "runtime/ghc/layout.h"

/* The linters are not told where GHC is. Without it there is no main, and the test fails. */
#if __has_include(<Rts.h>)
#include <Rts.h>

#ifdef THREADED_RTS
#define THREADED true
#else
#define THREADED false
#endif

static int differences;

static void compare(const char *name, int64_t ours, int64_t theirs)
{
	if (ours == theirs)
		return;
	printf("%s is %" PRId64 ", not %" PRId64 "\n", name, ours, theirs);
	differences++;
}

#define SAME(ours, theirs) compare(#ours, ours, theirs)
#define FIELD(ours, type, field) SAME(ours, offsetof(type, field))
#define BEFORE_CODE(ours, type, field) SAME(ours, offsetof(type, field) - sizeof(type))
#define CONSTANT(name) compare(#name, GHC_##name, name)
#define CLOSURE_TYPE(type, name) compare(#type, GHC_##type, type);

static void compare_constants(void)
{
	PV_GHC_CLOSURE_TYPES(CLOSURE_TYPE)
	CONSTANT(N_CLOSURE_TYPES);
	CONSTANT(TAG_MASK);
	CONSTANT(BLOCK_SIZE);
	CONSTANT(MBLOCK_SIZE);
	CONSTANT(BDESCR_SIZE);
	CONSTANT(FIRST_BLOCK_OFF);
	CONSTANT(BLOCKS_PER_MBLOCK);
	CONSTANT(BF_EVACUATED);
	CONSTANT(BF_LARGE);
	CONSTANT(BF_PINNED);
	CONSTANT(BF_SWEPT);
	CONSTANT(BF_COMPACT);
	CONSTANT(ARG_GEN);
	CONSTANT(ARG_GEN_BIG);
	CONSTANT(ARG_BCO);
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
	SAME(GHC_BLOCKED_ON_IO_COMPLETION, BlockedOnIOCompletion);
	SAME(GHC_TREC_CAPACITY, TREC_CHUNK_NUM_ENTRIES);
	SAME(GHC_COMPACT_BLOCK_SIZE, sizeof(StgCompactNFDataBlock));
	SAME(GHC_NURSERY_SIZE, sizeof(nursery));
}

static void compare_closures(void)
{
	BEFORE_CODE(GHC_INFO_SRT, StgInfoTable, srt);
	BEFORE_CODE(GHC_INFO_TYPE, StgInfoTable, type);
	BEFORE_CODE(GHC_INFO_LAYOUT, StgInfoTable, layout);
	BEFORE_CODE(GHC_INFO_CON_DESC, StgConInfoTable, con_desc);
	BEFORE_CODE(GHC_INFO_FUN_TYPE, StgFunInfoTable, f.fun_type);
	BEFORE_CODE(GHC_INFO_FUN_BITMAP, StgFunInfoTable, f.b);
	FIELD(GHC_BD_START, bdescr, start);
	FIELD(GHC_BD_FREE, bdescr, free);
	FIELD(GHC_BD_LINK, bdescr, link);
	FIELD(GHC_BD_SCAN, bdescr, u.scan);
	FIELD(GHC_BD_GEN, bdescr, gen);
	FIELD(GHC_BD_GEN_NO, bdescr, gen_no);
	FIELD(GHC_BD_FLAGS, bdescr, flags);
	FIELD(GHC_BD_BLOCKS, bdescr, blocks);
	FIELD(GHC_PAYLOAD, StgClosure, payload);
	FIELD(GHC_THUNK_PAYLOAD, StgThunk, payload);
	FIELD(GHC_INDIRECTEE, StgInd, indirectee);
	FIELD(GHC_CAF_LINK, StgIndStatic, static_link);
	FIELD(GHC_CAF_SAVED_INFO, StgIndStatic, saved_info);
	FIELD(GHC_PAP_N_ARGS, StgPAP, n_args);
	FIELD(GHC_PAP_FUN, StgPAP, fun);
	FIELD(GHC_AP_N_ARGS, StgAP, n_args);
	FIELD(GHC_AP_FUN, StgAP, fun);
	FIELD(GHC_AP_STACK_SIZE, StgAP_STACK, size);
	FIELD(GHC_AP_STACK_FUN, StgAP_STACK, fun);
	FIELD(GHC_AP_STACK_PAYLOAD, StgAP_STACK, payload);
	FIELD(GHC_ARRAY_LENGTH, StgMutArrPtrs, ptrs);
	FIELD(GHC_ARRAY_WORDS, StgMutArrPtrs, size);
	FIELD(GHC_ARRAY_PAYLOAD, StgMutArrPtrs, payload);
	FIELD(GHC_SMALL_ARRAY_PAYLOAD, StgSmallMutArrPtrs, payload);
	FIELD(GHC_BYTES_PAYLOAD, StgArrBytes, payload);
	FIELD(GHC_BCO_SIZE, StgBCO, size);
	FIELD(GHC_BCO_BITMAP, StgBCO, bitmap);
	FIELD(GHC_WEAK_C_FINALIZERS, StgWeak, cfinalizers);
	FIELD(GHC_WEAK_KEY, StgWeak, key);
	FIELD(GHC_WEAK_VALUE, StgWeak, value);
	FIELD(GHC_WEAK_FINALIZER, StgWeak, finalizer);
	FIELD(GHC_WEAK_LINK, StgWeak, link);
	FIELD(GHC_STACK_SIZE, StgStack, stack_size);
	FIELD(GHC_STACK_SP, StgStack, sp);
	FIELD(GHC_STACK_PAYLOAD, StgStack, stack);
	FIELD(GHC_RET_FUN_FUN, StgRetFun, fun);
	FIELD(GHC_TREC_PREVIOUS, StgTRecChunk, prev_chunk);
	FIELD(GHC_TREC_COUNT, StgTRecChunk, next_entry_idx);
	FIELD(GHC_TREC_ENTRIES, StgTRecChunk, entries);
	FIELD(GHC_COMPACT_BLOCK_OWNER, StgCompactNFDataBlock, owner);
	FIELD(GHC_COMPACT_HP, StgCompactNFData, hp);
	FIELD(GHC_COMPACT_NURSERY, StgCompactNFData, nursery);
}

static void compare_layout(const struct pv_ghc_layout *layout)
{
	SAME(layout->tso.size, sizeof(StgTSO));
	SAME(layout->generation.size, sizeof(generation));
	SAME(layout->flags.size, sizeof(RTS_FLAGS));
	SAME(layout->stats.size, sizeof(RTSStats));
	SAME(layout->trec_entry_size, sizeof(TRecEntry));
	SAME(layout->capability.registers, sizeof(StgFunTable));
	FIELD(layout->tso.link, StgTSO, _link);
	FIELD(layout->tso.global_link, StgTSO, global_link);
	FIELD(layout->tso.stack, StgTSO, stackobj);
	FIELD(layout->tso.what_next, StgTSO, what_next);
	FIELD(layout->tso.why_blocked, StgTSO, why_blocked);
	FIELD(layout->tso.block_info, StgTSO, block_info);
	FIELD(layout->tso.id, StgTSO, id);
	FIELD(layout->tso.trec, StgTSO, trec);
	FIELD(layout->tso.blocked_exceptions, StgTSO, blocked_exceptions);
	FIELD(layout->tso.blocking_queues, StgTSO, bq);
	FIELD(layout->generation.threads, generation, threads);
	FIELD(layout->generation.weak_pointers, generation, weak_ptr_list);
	FIELD(layout->generation.collections, generation, collections);
	FIELD(layout->generation.blocks, generation, blocks);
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

int main(void)
{
	compare_constants();
	compare_closures();
	compare_layout(pv_ghc_layout("9.0.2", THREADED));
	return differences > 0;
}
#endif
