/* SPDX-License-Identifier: MIT */
/* What PAPI's manual says of its calls. The includer defines EXPECT(got, wanted), and work(turns). */
#ifndef PAPI_RULES_H
#define PAPI_RULES_H

#include <epapi.h>
#include <stddef.h>

/* The instructions of one turn of work(), and more than those around it. */
#define TURN 5
#define AROUND 100
#define EXPECT_TURNS(count, turns) \
	EXPECT((count) >= (turns)*TURN && (count) < (turns)*TURN + AROUND, 1)

static void high_level(void)
{
	int events[] = { PAPI_TOT_INS, PAPI_TOT_CYC }, lacking[] = { PAPI_TOT_INS, PAPI_L3_TCM };
	long long counts[2];

	EXPECT(ePAPI_num_components(), 1);
	EXPECT(ePAPI_num_counters(), 5);
	EXPECT(ePAPI_is_initialized(), PAPI_HIGH_LEVEL_INITED);
	EXPECT(ePAPI_read_counters(counts, 2), PAPI_EINVAL);
	EXPECT(ePAPI_stop_counters(counts, 2), PAPI_ENOTRUN);
	EXPECT(ePAPI_start_counters(events, 0), PAPI_EINVAL);
	EXPECT(ePAPI_start_counters(lacking, 2), PAPI_ENOEVNT);
	EXPECT(ePAPI_start_counters(events, 2), PAPI_OK);
	EXPECT(ePAPI_start_counters(events, 2), PAPI_EINVAL);
	EXPECT(ePAPI_read_counters(counts, 1), PAPI_EINVAL);
	EXPECT(ePAPI_read_counters(counts, 2), PAPI_OK);
	work(1000);
	EXPECT(ePAPI_read_counters(counts, 2), PAPI_OK);
	work(300);
	EXPECT(ePAPI_accum_counters(counts, 2), PAPI_OK);
	EXPECT_TURNS(counts[0], 1300);
	EXPECT(counts[1] >= counts[0], 1);
	work(200);
	EXPECT(ePAPI_stop_counters(counts, 2), PAPI_OK);
	EXPECT_TURNS(counts[0], 200);
}

static void rates(void)
{
	long long count, reference, cycles;
	float real, own, rate;

	EXPECT(ePAPI_flops(&real, &own, &count, &rate), PAPI_ENOEVNT);
	EXPECT(ePAPI_flips(&real, &own, &count, &rate), PAPI_ENOEVNT);
	EXPECT(ePAPI_ipc(&real, &own, NULL, &rate), PAPI_EINVAL);
	EXPECT(ePAPI_ipc(&real, &own, &count, &rate), PAPI_OK);
	EXPECT(count == 0 && rate == 0 && real == 0, 1);
	EXPECT(ePAPI_stop_counters(NULL, 0), PAPI_OK);
	ePAPI_ipc(&real, &own, &count, &rate);
	work(10000);
	ePAPI_ipc(&real, &own, &count, &rate);
	work(10000);
	EXPECT(ePAPI_ipc(&real, &own, &count, &rate), PAPI_OK);
	EXPECT_TURNS(count, 20000);
	EXPECT(rate * 100 > WORK_IPC_PERCENT - 1 && rate * 100 < WORK_IPC_PERCENT + 1, 1);
	EXPECT((int)(own * WORK_HZ * rate / 1000), 20 * TURN);
	EXPECT(real > own, 1);
	EXPECT(ePAPI_read_counters(&count, 2), PAPI_EINVAL);
	EXPECT(ePAPI_epc(0, &real, &own, &reference, &cycles, &count, &rate), PAPI_EINVAL);
	EXPECT(ePAPI_stop_counters(NULL, 0), PAPI_OK);
	ePAPI_epc(PAPI_TOT_CYC, &real, &own, &reference, &cycles, &count, &rate);
	work(1000);
	EXPECT(ePAPI_epc(PAPI_TOT_CYC, &real, &own, &reference, &cycles, &count, &rate), PAPI_OK);
	EXPECT(rate == 1 && count == cycles && cycles >= 1000 * TURN, 1);
	ePAPI_shutdown();
}

static void names(void)
{
	char name[PAPI_MAX_STR_LEN];
	int event = 0, again = 0;

	EXPECT(ePAPI_event_name_to_code("papi_tot_ins", &event), PAPI_OK);
	EXPECT(event, PAPI_TOT_INS);
	EXPECT(ePAPI_event_name_to_code("PAPI_TOT", &event), PAPI_ENOEVNT);
	EXPECT(ePAPI_event_name_to_code("", &event), PAPI_ENOEVNT);
	EXPECT(ePAPI_event_name_to_code("instructions", &event), PAPI_OK);
	EXPECT(ePAPI_event_code_to_name(event, name) || ePAPI_event_name_to_code(name, &again), 0);
	EXPECT(again, event);
	EXPECT(ePAPI_event_code_to_name(PAPI_NATIVE_MASK + 99, name), PAPI_ENOEVNT);
	EXPECT(ePAPI_query_event(PAPI_L3_TCM), PAPI_ENOEVNT);
	EXPECT(ePAPI_query_event(7), PAPI_ENOTPRESET);
	EXPECT(ePAPI_query_named_event("PAPI_TOT_CYC"), PAPI_OK);
	EXPECT(ePAPI_strerror(PAPI_ECNFLCT) && !ePAPI_strerror(1) && !ePAPI_strerror(-99), 1);
}

static void making_sets(void)
{
	int set = PAPI_NULL, listed[3] = { PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_L3_TCM }, number = 0;

	EXPECT(ePAPI_create_eventset(&set), PAPI_ENOINIT);
	EXPECT(ePAPI_library_init(PAPI_VER_CURRENT + 0x10000), PAPI_EINVAL);
	EXPECT(ePAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
	EXPECT(ePAPI_is_initialized(), PAPI_LOW_LEVEL_INITED);
	EXPECT(ePAPI_add_event(set, PAPI_TOT_INS), PAPI_ENOEVST);
	EXPECT(ePAPI_create_eventset(&set), PAPI_OK);
	EXPECT(ePAPI_create_eventset(&set), PAPI_EINVAL);
	EXPECT(ePAPI_start(set), PAPI_ENOCMP);
	EXPECT(ePAPI_add_event(set, 7), PAPI_EINVAL);
	EXPECT(ePAPI_add_events(set, listed, 3), 2);
	EXPECT(ePAPI_add_event(set, PAPI_TOT_INS), PAPI_ECNFLCT);
	EXPECT(ePAPI_add_named_event(set, "cycles"), PAPI_OK);
	EXPECT(ePAPI_remove_event(set, PAPI_TOT_INS), PAPI_OK);
	EXPECT(ePAPI_remove_events(set, listed, 2), PAPI_EINVAL);
	EXPECT(ePAPI_list_events(set, NULL, &number) || number != 2, 0);
	EXPECT(ePAPI_remove_named_event(set, "cycles"), PAPI_OK);
	EXPECT(ePAPI_list_events(set, listed, &number) || number != 1, 0);
	EXPECT(listed[0], PAPI_TOT_CYC);
	EXPECT(ePAPI_destroy_eventset(&set), PAPI_EINVAL);
	EXPECT(ePAPI_cleanup_eventset(set) || ePAPI_num_events(set), 0);
	EXPECT(ePAPI_destroy_eventset(&set) || set != PAPI_NULL, 0);
	while (!ePAPI_create_eventset(&set))
		set = PAPI_NULL;
	EXPECT(ePAPI_create_eventset(&set), PAPI_ENOMEM);
	ePAPI_shutdown();
	EXPECT(ePAPI_is_initialized(), PAPI_NOT_INITED);
}

/* Gives what a read has added, which must be the same each time. */
static long long counting_with_sets(void)
{
	int set = PAPI_NULL, other = PAPI_NULL, status;
	long long count, sum = 7, reads[4], cycles, began = ePAPI_get_real_cyc();

	ePAPI_library_init(PAPI_VER_CURRENT);
	EXPECT(ePAPI_create_eventset(&set) || ePAPI_add_event(set, PAPI_TOT_INS), 0);
	EXPECT(ePAPI_create_eventset(&other) || ePAPI_add_event(other, PAPI_TOT_CYC), 0);
	EXPECT(ePAPI_stop(set, &count), PAPI_ENOTRUN);
	EXPECT(ePAPI_start(set), PAPI_OK);
	EXPECT(ePAPI_start(set), PAPI_EISRUN);
	EXPECT(ePAPI_start(other), PAPI_EISRUN);
	EXPECT(ePAPI_add_event(set, PAPI_TOT_CYC), PAPI_EISRUN);
	EXPECT(ePAPI_cleanup_eventset(set), PAPI_EISRUN);
	EXPECT(ePAPI_destroy_eventset(&set), PAPI_EISRUN);
	EXPECT(ePAPI_read(set, NULL), PAPI_EINVAL);
	EXPECT(ePAPI_state(set, &status) || status != PAPI_RUNNING, 0);
	ePAPI_reset(set);
	work(100);
	ePAPI_read(set, &count);
	work(100);
	ePAPI_accum(set, &sum);
	work(50);
	ePAPI_stop(set, NULL);
	EXPECT_TURNS(count, 100);
	EXPECT_TURNS(sum - 7, 200);
	work(1000);
	EXPECT(ePAPI_read_ts(set, &count, &cycles), PAPI_OK);
	EXPECT_TURNS(count, 50);
	EXPECT(cycles - began > 1250 * TURN && ePAPI_get_real_cyc() > cycles, 1);
	EXPECT(ePAPI_get_real_usec() - cycles * 1000000 / WORK_HZ < 100, 1);
	EXPECT(ePAPI_state(set, &status) || status != PAPI_STOPPED, 0);
	ePAPI_start(set);
	ePAPI_read(set, &reads[0]);
	ePAPI_read(set, &reads[1]);
	ePAPI_read(set, &reads[2]);
	ePAPI_read(set, &reads[3]);
	ePAPI_shutdown();
	EXPECT(reads[2] - reads[1], reads[1] - reads[0]);
	EXPECT(reads[3] - reads[2], reads[1] - reads[0]);
	return reads[1] - reads[0];
}

static long long follow_papi_rules(void)
{
	high_level();
	rates();
	names();
	making_sets();
	return counting_with_sets();
}

#endif
