// A summed pprof file, as live/codec/pprof_builder.c writes it. The numbers of the fields are those
// of profile.proto, and the comments and labels those of pprof_keywords.h.

const PPROF = {
	sampleType: 1, sample: 2, mapping: 3, location: 4, function: 5, string: 6,
	time: 9, duration: 10, periodType: 11, period: 12, comment: 13, defaultType: 14,
};
const STACK_ENDS = new Map([
	["[truncated]", "truncated-unknown"], ["[broken]", "broken-unknown"], ["[partial]", "partial"],
]);

// Gives a function that numbers keys from `first` on, and calls add(number) for each new key.
function numbering(first) {
	const numbers = new Map();

	return (key, add) => {
		if (!numbers.has(key)) {
			numbers.set(key, first + numbers.size);
			add(numbers.get(key));
		}
		return numbers.get(key);
	};
}

class PprofFile {
	constructor() {
		this.message = new Message();
		this.encoder = new TextEncoder();
		this.strings = numbering(0);
		this.mappings = numbering(1);
		this.functions = numbering(1);
		this.locations = numbering(1);
		this.locationOfNode = new Uint32Array(tree.count);
		this.string("");
	}

	string(text) {
		return this.strings(text, () => this.message.nested(PPROF.string, this.encoder.encode(text)));
	}

	comment(text, pairs = {}) {
		for (const [key, value] of Object.entries(pairs))
			if (value)
				text += ` ${key}=${value === true ? 1 : encodeURIComponent(value)}`;
		this.message.number(PPROF.comment, this.string(text));
	}

	valueType(field, [name, unit]) {
		this.message.nested(field, new Message().number(1, this.string(name)).number(2, this.string(unit)));
	}

	// pprof drops a number that is 0, unless it has a unit.
	label(key, value) {
		const label = new Message().number(1, this.string(key));

		if (typeof value === "string")
			return label.number(2, this.string(value));
		return value ? label.number(3, value) : label.number(4, this.string(key));
	}

	mapping({ object, kind }) {
		const path = object || "[unknown]";
		const [kernel, jit] = [kind === "kernel", kind === "jit"];
		const managed = kind in KIND_NAMES && !kernel && !jit && kind !== "user";

		return this.mappings(`${kind} ${path}`, id => {
			this.message.nested(PPROF.mapping,
					    new Message().number(1, id).number(5, this.string(path)).number(7, 1));
			this.comment("#mapping", { id, path, dso: path, kernel, jit, managed });
		});
	}

	line(node) {
		const { name } = frames[tree.frame[node]];

		return new Message().number(1, this.functions(name, id => this.message.nested(
			PPROF.function, new Message().number(1, id).number(2, this.string(name)))));
	}

	// `nodes` are inlined functions, innermost first, and last the function that they are in.
	location(nodes) {
		return this.locations(nodes.map(node => tree.frame[node]).join(), id => {
			const mapping = this.mapping(frames[tree.frame[nodes.at(-1)]]);
			const location = new Message().number(1, id).number(2, mapping);

			for (const node of nodes)
				location.nested(4, this.line(node));
			this.message.nested(PPROF.location, location);
		});
	}

	// The command and the mark of a stack's end are labels, and not frames.
	sample(leaf, values, labels) {
		const frameOf = node => frames[tree.frame[node]];
		const locations = [];

		for (let node = leaf; node !== ROOT; node = tree.parent[node]) {
			const { name, kind } = frameOf(node);
			const nodes = [node];

			if (kind === "command") {
				labels.comm = name;
			} else if (kind === "mark" && STACK_ENDS.has(name)) {
				labels.stack = STACK_ENDS.get(name);
			} else {
				while (frameOf(node).inlined && isCode(frameOf(tree.parent[node])))
					nodes.push(node = tree.parent[node]);
				locations.push(this.locationOfNode[nodes[0]] ||= this.location(nodes));
			}
		}

		const sample = new Message().packed(1, locations).packed(2, values);
		for (const [key, value] of Object.entries(labels))
			sample.nested(3, this.label(key, value));
		this.message.nested(PPROF.sample, sample);
	}
}

// A clock's weight is its CPU time, and has no column of its own.
function pprofTypes() {
	const { tellsCpu, weighsTime, unit } = profile.sampling;
	const types = [["samples", "count"]];

	if (tellsCpu)
		types.push(["cpu", "nanoseconds"]);
	if (!tellsCpu || !weighsTime)
		types.push([profile.event, unit ?? (weighsTime ? "nanoseconds" : "count")]);
	return types;
}

function putPprofHeading(file, filter) {
	const { sampling, recorded } = profile;
	const types = pprofTypes();
	const length = BigInt(Math.round(recorded.seconds * 1e9));
	const start = BigInt(profile.start ?? 0) * 1000000n;
	const end = BigInt(profile.end ?? 0) * 1000000n;
	const clockPeriod = sampling.tellsCpu && sampling.frequency ? Math.floor(1e9 / sampling.frequency) : 0;

	file.comment("#ktop", {
		version: 1, host: profile.host, cpus: sampling.cpus, stacks: sampling.method,
		inline: frames.some(frame => frame.inlined),
	});
	file.comment("#event", {
		name: profile.event, weight: types.length - 1, weighs_time: sampling.weighsTime,
		measured: Boolean(profile.cpuTimes), generic: sampling.generic,
		lower_bound: sampling.lowerBound, has_waits: sampling.hasWaits, is_sum: sampling.isSum,
		frequency: sampling.frequency, period: sampling.period, unit: sampling.unit,
	});
	file.comment("#slice", {
		length, wall: end / 1000n, lost: recorded.lost, throttled: recorded.throttled, flat: !profile.stacks,
	});
	if (!profile.fixedPeriod || sampling.hasWaits)
		file.comment("samples are shared out among the stacks by weight");
	if (profile.cpuEstimated)
		file.comment("cpu is an estimate from the samples, and not the kernel's accounting");
	if (filter)
		file.comment(`filter:  ${filter}`);
	for (const type of types)
		file.valueType(PPROF.sampleType, type);
	file.valueType(PPROF.periodType, types[1]);
	file.message.number(PPROF.defaultType, file.string(types[1][0]))
		.number(PPROF.period, sampling.frequency || sampling.hasWaits ? clockPeriod : sampling.period)
		.number(PPROF.time, start).number(PPROF.duration, length);
}

// pprof takes the first mapping for the main program.
function putMainMapping(file) {
	const { total } = sumFunctions(weights);
	const programs = functions.filter(({ kind, object }) => kind === "user" && !/^\[|\.so/.test(object));
	const heavier = (a, b) => total.weight[b.index] > total.weight[a.index] ? b : a;

	if (programs.length)
		file.mapping(programs.reduce(heavier));
}

// `filter` says in words which stacks were left out.
function writePprof(nodes, filter) {
	const { tellsCpu, weighsTime } = profile.sampling;
	const samplesOf = sharing(profile.samples);
	const estimateOf = sharing(profile.recorded.cpuTime);
	const file = new PprofFile();

	putPprofHeading(file, filter);
	putMainMapping(file);
	for (const node of nodes) {
		const { weight, time } = sumAt(weights.self, node);
		const values = [samplesOf(weight)];

		if (tellsCpu)
			values.push(profile.cpuTimes || weighsTime ? time : estimateOf(weight));
		if (!tellsCpu || !weighsTime)
			values.push(weight);
		file.sample(node, values, profile.cpuTimes && weighsTime ? { "clock.period": weight } : {});
	}
	return new Response(new Blob([file.message.bytes]).stream().pipeThrough(new CompressionStream("gzip"))).blob();
}
