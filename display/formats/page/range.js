// Cuts a range out of a file's profile, and compares two. The result is a profile like the one that
// ktop writes for that range. A range is { first, end }: the steps from `first` up to `end`.

const OVERLAP_MIN = 2; // ms; edges are rounded, so a step that only touches a range is not in it

// Gives null if no step is in that time. The times are in ms since 1970.
function rangeOfTimes({ edges }, since, until) {
	const first = edges.findIndex((edge, i) => i > 0 && edge - since >= OVERLAP_MIN) - 1;
	const end = edges.findLastIndex((edge, i) => i < edges.length - 1 && until - edge >= OVERLAP_MIN) + 1;

	return first >= 0 && first < end ? { first, end } : null;
}

// The self columns of a range, and its totals.
function sumRange(whole, { first, end }) {
	const { timeline, steps, cpuTimes } = whole;
	const sum = column => column.slice(first, end).reduce((a, b) => a + b, 0);
	const weights = new Float64Array(whole.nodes.length / 3);
	const times = cpuTimes && new Float64Array(weights.length);
	const [weight, seconds, cpuTime] = [timeline.wholes, timeline.seconds, timeline.cpuTimes].map(sum);

	for (const step of steps.slice(first, end)) {
		for (let i = 0, node = ROOT; i < step.length; i += times ? 3 : 2) {
			weights[node += step[i]] += step[i + 1];
			if (times)
				times[node] += step[i + 2];
		}
	}

	const part = timeline.cpuByShare ? weight && cpuTime / weight : 1;
	return {
		weights, times, weight,
		start: timeline.edges[first],
		end: timeline.edges[end],
		samples: sum(timeline.samples),
		cpu: whole.cpu === null ? null : seconds && 100 * part / (1e9 * seconds),
		recorded: {
			seconds, cpuTime,
			ticks: sum(timeline.ticks), lost: sum(timeline.lost), throttled: sum(timeline.throttled),
		},
	};
}

function summaryOf({ samples, recorded: { seconds, lost, throttled } }) {
	return `${seconds.toFixed(3)} s  samples ${samples}  lost ${lost}` +
	       (throttled ? `  skipped ${throttled}` : "");
}

// As scale_of() in display/text/comparison.c.
function scaleOf(whole, side, measure) {
	const byCpuTime = measure === "cpu" && side.times;
	const factor = {
		cpu: side.cpu,
		rate: side.recorded.seconds && 1 / side.recorded.seconds,
		share: side.weight && 100 / side.weight,
	}[measure];
	const figure = factor * (byCpuTime ? side.recorded.cpuTime : side.weight);
	const perSample = whole.sampling.isSum && measure !== "share" ? factor * whole.sampleWeight
								      : figure / Math.max(side.samples, 1);

	return {
		factor,
		amounts: byCpuTime ? side.times : side.weights,
		noise: {
			perSample: whole.sampleWeight ? perSample : 0,
			whole: byCpuTime || measure === "share" ? figure : 0,
		},
	};
}

function baselineOfRange(whole, now, before) {
	const measure = whole.cpu === null ? "rate" : "cpu";
	const [scaleNow, scaleBefore] = [now, before].map(side => scaleOf(whole, side, measure));

	return {
		summary: `against ${describeTimes(before)}  ${summaryOf(before)}`,
		measure,
		decimals: whole.sampling.decimals,
		timed: measure === "cpu",
		seconds: before.recorded.seconds,
		now: scaleNow.factor,
		before: scaleBefore.factor,
		self: scaleBefore.amounts,
		noise: { sigmas: 3, now: scaleNow.noise, before: scaleBefore.noise },
	};
}

// A part of a run cannot be held against the total of a whole one, so that becomes a rate.
function baselineOfFile(whole, now) {
	const { baseline } = whole;
	const isTotal = baseline.measure === "total";
	const measure = isTotal ? baseline.timed ? "cpu" : "rate" : baseline.measure;
	const ratio = isTotal ? (baseline.timed ? 100 : 1) / baseline.seconds : 1;
	const scale = scaleOf(whole, now, measure);
	const { perSample, whole: all } = baseline.noise.before;

	return {
		...baseline,
		summary: isTotal ? `${baseline.summary}  (a range is compared per second)` : baseline.summary,
		measure,
		now: scale.factor,
		before: baseline.before * ratio,
		noise: {
			...baseline.noise,
			now: scale.noise,
			before: { perSample: perSample * ratio, whole: all * ratio },
		},
	};
}

// The nodes that have something in one of the columns, and their callers. `kept` lists them, and
// `numbers` has the new number of each.
function pruneTree({ nodes, frames: allFrames }, columns) {
	const count = nodes.length / 3;
	const numbers = new Uint32Array(count);
	const frameNumbers = new Int32Array(allFrames.length).fill(-1);
	const pruned = { kept: [], numbers, nodes: [], frames: [] };

	for (const column of columns)
		for (let node = ROOT; node < count; node++)
			numbers[node] ||= column[node] > 0;
	for (let node = count - 1; node > ROOT; node--)
		numbers[node - nodes[3 * node]] |= numbers[node];
	for (let node = ROOT; node < count; node++) {
		if (node !== ROOT && !numbers[node])
			continue;

		const frame = nodes[3 * node + 1];
		if (frameNumbers[frame] < 0)
			frameNumbers[frame] = pruned.frames.push(allFrames[frame]) - 1;
		numbers[node] = pruned.kept.push(node) - 1;
		pruned.nodes.push(numbers[node] - numbers[node - nodes[3 * node]], frameNumbers[frame],
				  columns[0][node]);
	}
	return pruned;
}

function cutSteps(whole, { first, end }, numbers) {
	const cut = ([key, value]) =>
		[key, Array.isArray(value) ? value.slice(first, key === "edges" ? end + 1 : end) : value];
	const renumber = step => {
		const moved = step.slice();

		for (let i = 0, node = ROOT; i < step.length; i += whole.cpuTimes ? 3 : 2) {
			moved[i] = numbers[node + step[i]] - numbers[node];
			node += step[i];
		}
		return moved;
	};

	return {
		timeline: Object.fromEntries(Object.entries(whole.timeline).map(cut)),
		steps: whole.steps.slice(first, end).map(renumber),
	};
}

// `rangeBefore` may be null. The result has nothing of the time outside the two ranges.
function cutProfile(whole, range, rangeBefore) {
	const now = sumRange(whole, range);
	const { weights: self, times, ...totals } = now;
	const baseline = rangeBefore ? baselineOfRange(whole, now, sumRange(whole, rangeBefore))
				     : whole.baseline && baselineOfFile(whole, now);
	const pruned = pruneTree(whole, [self, times, baseline?.self].filter(Boolean));
	const pick = column => pruned.kept.map(node => column[node]);
	const OF_WHOLE = "Of the whole run: ";

	return {
		...whole,
		...totals,
		...cutSteps(whole, range, pruned.numbers),
		summary: `${whole.event}  ${summaryOf(now)}`,
		missing: whole.missing.map(text => text.startsWith(OF_WHOLE) ? text : OF_WHOLE + text),
		frames: pruned.frames,
		nodes: pruned.nodes,
		cpuTimes: times && pick(times),
		baseline: baseline && { ...baseline, self: pick(baseline.self) },
	};
}
