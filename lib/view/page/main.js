// SPDX-License-Identifier: MIT
// The start.
import { startAddress } from './address.js';
import { startCalls } from './calls.js';
import { startChart } from './chart.js';
import { startDetails } from './details.js';
import { byId, showMessage } from './dom.js';
import { startEvents } from './events.js';
import { startFlame } from './flame.js';
import { startHeat } from './heat.js';
import { startFrame } from './frame.js';
import { firstDescription, startGrowth } from './growth.js';
import { startInput } from './input.js';
import { startKeys } from './keys.js';
import { startLabels } from './labels.js';
import { startLook } from './look.js';
import { startLosses } from './losses.js';
import { startOverview } from './overview.js';
import { startPicking } from './pick.js';
import { loadPreferences } from './preferences.js';
import { startProfile } from './profile.js';
import { startRanks } from './ranks.js';
import { startSaved } from './saved.js';
import { startSearch } from './search.js';
import { startSql } from './sql.js';
import { startStatistics } from './statistics.js';
import { startTasks } from './tasks.js';
import { startThreads } from './threads.js';
import { adopt } from './trace.js';
import { startTracepoints } from './tracepoints.js';
import { startWhy } from './why.js';

async function start() {
	const preferences = loadPreferences();

	adopt(await firstDescription());
	await preferences;
	for (const startPart of [
		startFrame,
		startLook,
		startPicking,
		startDetails,
		startChart,
		startLabels,
		startOverview,
		startInput,
		startKeys,
		startEvents,
		startSearch,
		startLosses,
		startStatistics,
		startCalls,
		startFlame,
		startHeat,
		startSql,
		startThreads,
		startWhy,
		startProfile,
		startTasks,
		startRanks,
		startTracepoints,
	])
		startPart();
	startAddress();
	startGrowth();
	byId('chart').focus();
	await startSaved();
}

start().catch(error => showMessage(error.message));
