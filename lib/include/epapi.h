/* SPDX-License-Identifier: MIT */
/*
 * Performance counters for firmware. Each ePAPI_NAME has the signature, the results and the error
 * codes of PAPI 5.7's PAPI_NAME. Counts are those of the calling thread, without these calls' own work.
 */
#ifndef EPAPI_H
#define EPAPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PAPI_VER_CURRENT 0x05070000
#define PAPI_NULL (-1)
#define PAPI_MAX_STR_LEN 128

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ECLOST (-5)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ECOUNT (-23)

/* From ePAPI_is_initialized(). */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2

/* From ePAPI_state(). */
#define PAPI_STOPPED 1
#define PAPI_RUNNING 2

/* For ePAPI_enum_event(). */
#define PAPI_ENUM_EVENTS 0
#define PAPI_ENUM_FIRST 1
#define PAPI_PRESET_ENUM_AVAIL 2

#define PAPI_PRESET_MASK (-0x7fffffff - 1)
#define PAPI_NATIVE_MASK 0x40000000

/* All of PAPI's presets, so that any program compiles. ePAPI_query_event() says which a core has. */
/* clang-format off */
#define EPAPI__PRESETS(X) \
	X(L1_DCM) X(L1_ICM) X(L2_DCM) X(L2_ICM) X(L3_DCM) X(L3_ICM) X(L1_TCM) X(L2_TCM) \
	X(L3_TCM) X(CA_SNP) X(CA_SHR) X(CA_CLN) X(CA_INV) X(CA_ITV) X(L3_LDM) X(L3_STM) \
	X(BRU_IDL) X(FXU_IDL) X(FPU_IDL) X(LSU_IDL) X(TLB_DM) X(TLB_IM) X(TLB_TL) X(L1_LDM) \
	X(L1_STM) X(L2_LDM) X(L2_STM) X(BTAC_M) X(PRF_DM) X(L3_DCH) X(TLB_SD) X(CSR_FAL) \
	X(CSR_SUC) X(CSR_TOT) X(MEM_SCY) X(MEM_RCY) X(MEM_WCY) X(STL_ICY) X(FUL_ICY) X(STL_CCY) \
	X(FUL_CCY) X(HW_INT) X(BR_UCN) X(BR_CN) X(BR_TKN) X(BR_NTK) X(BR_MSP) X(BR_PRC) \
	X(FMA_INS) X(TOT_IIS) X(TOT_INS) X(INT_INS) X(FP_INS) X(LD_INS) X(SR_INS) X(BR_INS) \
	X(VEC_INS) X(RES_STL) X(FP_STAL) X(TOT_CYC) X(LST_INS) X(SYC_INS) X(L1_DCH) X(L2_DCH) \
	X(L1_DCA) X(L2_DCA) X(L3_DCA) X(L1_DCR) X(L2_DCR) X(L3_DCR) X(L1_DCW) X(L2_DCW) \
	X(L3_DCW) X(L1_ICH) X(L2_ICH) X(L3_ICH) X(L1_ICA) X(L2_ICA) X(L3_ICA) X(L1_ICR) \
	X(L2_ICR) X(L3_ICR) X(L1_ICW) X(L2_ICW) X(L3_ICW) X(L1_TCH) X(L2_TCH) X(L3_TCH) \
	X(L1_TCA) X(L2_TCA) X(L3_TCA) X(L1_TCR) X(L2_TCR) X(L3_TCR) X(L1_TCW) X(L2_TCW) \
	X(L3_TCW) X(FML_INS) X(FAD_INS) X(FDV_INS) X(FSQ_INS) X(FNV_INS) X(FP_OPS) X(SP_OPS) \
	X(DP_OPS) X(VEC_SP) X(VEC_DP) X(REF_CYC)

enum {
#define EPAPI__INDEX(name) EPAPI__##name,
	EPAPI__PRESETS(EPAPI__INDEX)
#undef EPAPI__INDEX
	EPAPI__PRESET_COUNT,
#define EPAPI__CODE(name) PAPI_##name = PAPI_PRESET_MASK + EPAPI__##name,
	EPAPI__PRESETS(EPAPI__CODE)
#undef EPAPI__CODE
};
/* clang-format on */

/* The high level needs no initialisation. A read, and an accumulation, set the counts to 0. */
int ePAPI_start_counters(int *events, int array_len);
int ePAPI_read_counters(long long *values, int array_len);
int ePAPI_accum_counters(long long *values, int array_len);
int ePAPI_stop_counters(long long *values, int array_len);
int ePAPI_num_counters(void);
int ePAPI_num_components(void);

/*
 * The first call starts counting. The times, in seconds, and the count are since then, and the rate
 * is since the call before. ePAPI_stop_counters() ends it.
 */
int ePAPI_ipc(float *rtime, float *ptime, long long *ins, float *ipc);
int ePAPI_flips(float *rtime, float *ptime, long long *flpins, float *mflips);
int ePAPI_flops(float *rtime, float *ptime, long long *flpops, float *mflops);
int ePAPI_epc(int event, float *rtime, float *ptime, long long *ref, long long *core,
	      long long *evt, float *epc);

/* Gives PAPI_VER_CURRENT, or an error. */
int ePAPI_library_init(int version);
int ePAPI_is_initialized(void);
/* Frees all sets but those that other threads count with. */
void ePAPI_shutdown(void);
char *ePAPI_strerror(int error);

/* *@set must be PAPI_NULL. */
int ePAPI_create_eventset(int *set);
int ePAPI_cleanup_eventset(int set);
/* Of an empty one. */
int ePAPI_destroy_eventset(int *set);
int ePAPI_add_event(int set, int event);
int ePAPI_add_named_event(int set, const char *name);
int ePAPI_remove_event(int set, int event);
int ePAPI_remove_named_event(int set, const char *name);
/* If one fails that is not the first, these two give the number of those before it. */
int ePAPI_add_events(int set, int *events, int number);
int ePAPI_remove_events(int set, int *events, int number);
int ePAPI_num_events(int set);
int ePAPI_list_events(int set, int *events, int *number);
int ePAPI_state(int set, int *status);

/* A thread counts with one set at a time. */
int ePAPI_start(int set);
int ePAPI_read(int set, long long *values);
int ePAPI_read_ts(int set, long long *values, long long *cycles);
/* Adds the counts to @values, and sets them to 0. */
int ePAPI_accum(int set, long long *values);
int ePAPI_reset(int set);
/* @values may be NULL. */
int ePAPI_stop(int set, long long *values);

int ePAPI_query_event(int event);
int ePAPI_query_named_event(const char *name);
int ePAPI_event_name_to_code(const char *name, int *event);
/* @name has room for PAPI_MAX_STR_LEN bytes. */
int ePAPI_event_code_to_name(int event, char *name);
int ePAPI_enum_event(int *event, int modifier);

long long ePAPI_get_real_cyc(void);
long long ePAPI_get_real_usec(void);

/* Not in PAPI. A scheduler calls it beside dsu_hook_context_switch(), with the same number. */
void ePAPI_switch_thread(uint32_t next);
/* For that, while the core has no thread to run. */
#define EPAPI_NO_THREAD UINT32_MAX
/* Not in PAPI. A scheduler calls it beside dsu_hook_thread_end(). It stops the set that the thread left running. */
void ePAPI_end_thread(uint32_t thread);

#ifdef __cplusplus
}
#endif

#endif
